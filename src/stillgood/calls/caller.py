"""One sample's way to a model: through the cache, the budget and the dispatcher."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TypeVar

import msgspec

from stillgood.calls.batches import Batches
from stillgood.calls.context import Current
from stillgood.calls.dispatch import Dispatcher
from stillgood.calls.lanes import Lane
from stillgood.calls.loops import on_engine_loop
from stillgood.calls.session import Session
from stillgood.calls.user_code import carry_into_threads
from stillgood.calls.wallet import Wallet
from stillgood.core.chat import Output, Request
from stillgood.core.errors import NotCached, NoVerdict
from stillgood.core.progress import Meter
from stillgood.models.base import Model, Provider
from stillgood.models.encoders import Encoder, Texts
from stillgood.models.http import Http
from stillgood.store.cache import cache_key
from stillgood.text.privacy import hide_data

T = TypeVar("T")

_CODE_AT_ONCE = 16
_MOST_TOKENS = 10**10
_encode = msgspec.json.Encoder().encode


class Caller:
    """What a target or a check may ask for while the sample with this `index` is drawn.

    Each method raises `NoVerdict` where it has no result. A `probe` only looks in the cache, and counts
    nothing.
    """

    def __init__(
        self,
        session: Session,
        wallet: Wallet,
        index: int,
        *,
        probe: bool = False,
        dispatcher: Dispatcher | None = None,
    ) -> None:
        self.session = session
        self.dispatcher = dispatcher or session.dispatcher
        self.wallet = wallet
        self.index = index
        self.probe = probe
        self.hits = self.misses = 0
        self.code_seconds = 0.0
        """How long the last `run_user_code` took."""
        self.entries: tuple[bytes, ...] = ()
        """The cache's keys for all that this sample has asked."""
        self.caught: list[str] = []
        """The private values that its checks have found."""
        self._counts_application = False

    async def ask(self, model: Model, request: Request) -> Output:
        """One turn of the model under test."""
        if self._counts_application:
            self._counts_application = False
            self.wallet.refund_call()
            self.session.progress.target.made -= 1
        return await self._ask(model, request, self.session.progress.target, None)

    async def ask_judge(self, model: Model, request: Request, read: Callable[[Output], T]) -> T:
        """A judge's reply, as `read` understands it. A reply for which `read` raises is not cached."""
        return read(await on_engine_loop(self._ask(model, request, self.session.progress.judge, read)))

    async def encode(self, encoder: Encoder, items: Sequence[Texts]) -> list[Sequence[float]]:
        """The numbers for each item. Those of many samples are fetched together."""
        opening = self.session.once((encoder, self.wallet), partial(self._batches, encoder))
        return await on_engine_loop((await on_engine_loop(opening)).encode(hide_data(items)))

    async def call(
        self,
        lane: str,
        send: Callable[[Http], Awaitable[Output]],
        digest: str | None,
        *,
        times_itself: bool = False,
    ) -> Output:
        """One answer from an application. It is cached only if it has a `digest`.

        It counts as one call, unless the application is seen to `ask` a model: then those calls count.
        """
        session = self.session
        meter = session.progress.target
        key = cache_key(lane, None, self.index, digest.encode()) if digest else None
        if hit := await self._cached_or_claimed(key, meter):
            return hit
        try:
            way = self.dispatcher.lane(lane, usual=_CODE_AT_ONCE)
            way.timeouts_retried = 0  # The user's code may still be at work, and may have side effects.
            way.times_itself = times_itself
            self.wallet.count_call()
            self._counts_application = True
            output = await self.dispatcher.send(way, partial(send, session.http), self.wallet, meter)
            if self._counts_application:
                meter.add(output, cached=False)
            if key:
                session.cache.put(key, output, pinned=False)
            return output
        finally:
            self._counts_application = False
            self._release(key)

    async def run_user_code(self, function: Callable[[], T | Awaitable[T]]) -> T:
        """Run a user's plain or async function under the timeout, as part of this sample."""
        carry_into_threads(current_sample.ticket)
        with current_sample.holding(self):
            result, self.code_seconds = await on_engine_loop(self.session.user_code.run(function))
        return result

    async def _ask(
        self, model: Model, request: Request, meter: Meter, validate: Callable[[Output], object] | None
    ) -> Output:
        session = self.session
        lane = self.dispatcher.lane(model.endpoint, most=model.most_at_once)
        if model not in session.weights:
            session.weights[model] = await session.once(
                (model, "weights"), partial(self._weights, model, lane)
            )
        weights = session.weights[model]
        body = _encode(model.body(request, self.index))
        key = cache_key(model.endpoint, weights, self.index, body + _encode(request.stop))
        if hit := await self._cached_or_claimed(key, meter, model):
            return hit
        try:
            if model not in session.warm:
                await session.once((model, "warm"), partial(self._warm_up, model, lane))
                session.warm.add(model)
            output = await self._pay(lane, partial(model.send, body, session.http), meter, model, len(body))
            if validate:
                validate(output)
            session.cache.put(key, output, pinned=weights is not None)
            return output
        finally:
            self._release(key)

    async def _batches(self, encoder: Encoder) -> Batches:
        session = self.session
        lane = self.dispatcher.lane(encoder.endpoint)
        weights = await session.once((encoder, "weights"), partial(self._weights, encoder, lane))
        return Batches(encoder, weights, session.cache, partial(self._encode, encoder, lane))

    async def _encode(self, encoder: Encoder, lane: Lane, batch: list[Texts]) -> list[bytes]:
        """A service's calls count with the judge's. Work on this machine is no call, and costs nothing."""
        session = self.session
        if session.options.offline and not encoder.is_on_disk:
            raise NoVerdict(f"the result of {encoder.spec.id} is not in the cache, and the run is offline")

        async def send() -> Output:
            numbers, usage = await encoder.encode(batch, session.http)
            return Output(usage=usage, raw=numbers)

        await session.once((encoder, "warm"), partial(self._warm_up, encoder, lane))
        if encoder.is_on_disk:
            return list((await self.dispatcher.send(lane, send, self.wallet, Meter())).raw)
        size = sum(len(text) for texts in batch for text in texts)
        return list((await self._pay(lane, send, session.progress.judge, encoder, size)).raw)

    async def _weights(self, model: Provider, lane: Lane) -> str | None:
        """Where the weights cannot be asked for offline, they are taken to be those last seen."""
        cache, offline = self.session.cache, self.session.options.offline
        key = cache_key(model.endpoint, "last weights", 0, model.spec.id.encode())
        digest = await self._getting_ready(
            lane, partial(model.weights_digest, self.session.http, offline=offline)
        )
        if digest:
            cache.write(key, digest.encode(), pinned=True)
        elif offline and (last := cache.read(key)):
            return last.decode()
        return digest

    async def _warm_up(self, model: Provider, lane: Lane) -> None:
        await self._getting_ready(lane, partial(model.warm_up, self.session.http))

    async def _getting_ready(self, lane: Lane, step: Callable[[], Awaitable[T]]) -> T:
        self.session.progress.warming_up += 1
        try:
            return await self.dispatcher.persist(lane, step, self.wallet)
        finally:
            self.session.progress.warming_up -= 1

    async def _cached_or_claimed(
        self, key: bytes | None, meter: Meter, model: Model | None = None
    ) -> Output | None:
        """The saved answer; or None, and then `key` is ours to fetch and `_release`."""
        session = self.session
        if key:
            self.entries += (key,)
        while key in session.in_flight:
            twin = session.in_flight[key] = session.in_flight[key] or asyncio.Event()
            await twin.wait()
        if key and (hit := session.cache.get(key)):
            self.hits += 1
            if model and model.spec.price:
                _price(hit, model)
            if not self.probe:
                meter.add(hit, cached=True)
            return hit
        self.misses += 1
        if self.probe or session.options.offline:
            raise NotCached("the answer is not in the cache, and the run is offline")
        if self.dispatcher.stopped:
            raise NoVerdict(self.dispatcher.stopped)
        if key:
            session.in_flight[key] = None
        return None

    def _release(self, key: bytes | None) -> None:
        if key and (twin := self.session.in_flight.pop(key)):
            twin.set()

    async def _pay(
        self,
        lane: Lane,
        send: Callable[[], Awaitable[Output]],
        meter: Meter,
        model: Provider,
        size: int,
    ) -> Output:
        reserved = await self.wallet.reserve(model, size)
        usd = None
        try:
            output = await self.dispatcher.send(lane, send, self.wallet, meter)
            if _price(output, model) is None:
                self.wallet.cannot_count(model.spec.id)
            usd = output.usd or 0.0
        finally:
            self.wallet.settle(model, size, reserved, usd)
        meter.add(output, cached=False)
        return output


current_sample: Current[Caller] = Current("sample")
"""The sample that a user's target, mock or check is running for."""


def _price(output: Output, model: Provider) -> float | None:
    if (usage := output.usage) and not (0 <= usage.input < _MOST_TOKENS and 0 <= usage.output < _MOST_TOKENS):
        output.usage = None
    if output.usd is None and output.usage:
        output.usd = model.cost(output.usage)
    return output.usd
