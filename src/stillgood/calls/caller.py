"""One sample's way to a model: through the cache, the budget and the dispatcher."""

from collections.abc import Awaitable, Callable, Coroutine, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from stillgood.calls.application import Application
from stillgood.calls.batches import Batches
from stillgood.calls.context import Current
from stillgood.calls.dispatch import Dispatcher
from stillgood.calls.lanes import Lane
from stillgood.calls.loops import on_engine_loop
from stillgood.calls.session import Session
from stillgood.calls.tapes import tapes
from stillgood.calls.user_code import carry_into_threads
from stillgood.calls.wallet import Wallet
from stillgood.core.chat import Output, Request, Usage
from stillgood.core.errors import NotCached, NoVerdict
from stillgood.core.progress import Meter
from stillgood.models.base import Model, Provider
from stillgood.models.encoders import Encoder, Texts
from stillgood.models.http import Http
from stillgood.store.cache import cache_key
from stillgood.text.privacy import hide_data
from stillgood.text.strings import as_text, fingerprint

if TYPE_CHECKING:
    from stillgood.calls.data_files import DataFiles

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
        self.replayed_an_id = False
        """An application's request that names its conversation was answered from the cache."""
        self._application: Application | None = None

    def ask(self, model: Model, request: Request) -> Coroutine[Any, Any, Output]:
        """One turn of the model under test."""
        self.saw_model_call()
        return self._ask(model, request, self.session.progress.target, None)

    async def ask_judge(self, model: Model, request: Request, read: Callable[[Output], T]) -> T:
        """A judge's reply, as `read` understands it. A reply for which `read` raises is not cached."""
        return read(await on_engine_loop(self._ask(model, request, self.session.progress.judge, read)))

    async def encode(self, encoder: Encoder, items: Sequence[Texts]) -> list[Sequence[float]]:
        """The numbers for each item. Those of many samples are fetched together."""
        items, tape = hide_data(items), tapes[-1] if tapes and not encoder.is_on_disk else None
        name, about = fingerprint(encoder.spec.id, items) if tape else "", f"{encoder.spec.id}: embeddings"
        if tape and (found := tape.play(name, lambda: about)):
            return list(msgspec.json.decode(found.body, type=list[list[float]]))
        opening = self.session.once((encoder, self.wallet), partial(self._batches, encoder))
        numbers = await on_engine_loop((await on_engine_loop(opening)).encode(items))
        if tape:
            tape.record(name, about, "application/json", _encode(list(map(list, numbers))), name)
        return numbers

    async def call(
        self,
        lane: str,
        send: Callable[[Http], Awaitable[Output]],
        digest: str | None,
        *,
        times_itself: bool = False,
        tapped: str = "",
        files: "DataFiles | None" = None,
    ) -> Output:
        """One answer from an application. With a `digest` it is cached, for as long as its `files` stay.

        `tapped` names one whose model calls are seen. If it is known to make any, it runs even offline.
        """
        session = self.session
        application = session.application(lane, tapped, self.wallet)
        key = cache_key(lane, None, self.index, digest.encode()) if digest else None
        if key or self.probe or not application.calls_models:
            may_run = application.calls_models and not self.probe
            meter = session.progress.target
            if hit := await self._cached_or_claimed(key, meter, even_offline=may_run, files=files):
                return hit
        try:
            way = self.dispatcher.lane(lane, usual=_CODE_AT_ONCE)
            way.timeouts_retried = 0  # The user's code may still be at work, and may have side effects.
            way.times_itself = times_itself
            application.charge_run()
            self._application = application
            output = await self.dispatcher.send(
                way, partial(send, session.http), self.wallet, application.runs
            )
            application.runs.add(output, cached=False)
            if key:
                session.cache.put(key, output, pinned=False)
            if key and files:
                files.remember(session.cache, key)
            return output
        finally:
            self._application = None
            session.release(key)

    def aside(self) -> "Caller":
        """One at the same expense, whose calls are no part of this sample."""
        other = Caller(self.session, self.wallet, self.index, dispatcher=self.dispatcher)
        other._application = self._application
        return other

    def saw_model_call(self) -> None:
        """The application that is running has asked a model."""
        if self._application:
            self._application.saw_model_call()

    async def weights_of(self, model: Model) -> str | None:
        session = self.session
        if model not in session.weights:
            ask = partial(self._weights, model)
            session.weights[model] = await session.once((model, "weights"), ask)
        return session.weights[model]

    async def send_to(self, model: Model, send: Callable[[], Awaitable[Output]]) -> Output:
        """A call in the model's lane, which whoever asks for it counts and pays for."""
        return await self.dispatcher.send(await self._warm_lane(model), send, self.wallet, Meter())

    async def run_user_code(self, function: Callable[[], T | Awaitable[T]]) -> T:
        """Run a user's plain or async function under the timeout, as part of this sample."""
        carry_into_threads(current_sample.ticket)
        with current_sample.holding(self):
            result, self.code_seconds = await on_engine_loop(self.session.user_code.run(function))
        return result

    def _ask(
        self, model: Model, request: Request, meter: Meter, validate: Callable[[Output], object] | None
    ) -> Coroutine[Any, Any, Output]:
        """A test's recording, if there is one, comes before the cache."""
        source = self._taped if tapes and not self.probe else self._answer
        return source(model, request, meter, validate)

    async def _taped(
        self, model: Model, request: Request, meter: Meter, validate: Callable[[Output], object] | None
    ) -> Output:
        tape, about = tapes[-1], "".join(message.content for message in request.messages[-1:])
        name = fingerprint(model.spec.id, model.body(request, self.index), request.stop)
        if found := tape.play(name, lambda: about):
            try:
                output = msgspec.json.decode(found.body, type=Output)
            except msgspec.DecodeError as error:
                raise NoVerdict(f"the recorded answer is unreadable ({error}). Record it again.") from None
            self.hits += 1
            meter.add(output, cached=True)
            return output
        output = await self._answer(model, request, meter, validate)
        tape.record(name, about, "application/json", _encode(output), as_text([output.text, output.calls]))
        return output

    async def _answer(
        self, model: Model, request: Request, meter: Meter, validate: Callable[[Output], object] | None
    ) -> Output:
        session = self.session
        weights = session.weights[model] if model in session.weights else await self.weights_of(model)
        body = _encode(model.body(request, self.index))
        key = cache_key(model.endpoint, weights, self.index, body + _encode(request.stop))
        if hit := await self._cached_or_claimed(key, meter, model):
            return hit
        try:
            lane = session.warm.get(model) or await self._warm_lane(model)
            output = await self._pay(lane, partial(model.send, body, session.http), meter, model, len(body))
            if validate:
                validate(output)
            session.cache.put(key, output, pinned=weights is not None)
            return output
        finally:
            session.release(key)

    async def _warm_lane(self, model: Model) -> Lane:
        """The model's lane, once the model is ready for calls."""
        lane = self.dispatcher.lane(model.endpoint, most=model.most_at_once)
        await self.session.once((model, "warm"), partial(self._warm_up, model))
        self.session.warm[model] = lane
        return lane

    async def _batches(self, encoder: Encoder) -> Batches:
        session = self.session
        lane = self.dispatcher.lane(encoder.endpoint)
        weights = await session.once((encoder, "weights"), partial(self._weights, encoder))
        return Batches(encoder, weights, session.cache, partial(self._encode, encoder, lane))

    async def _encode(self, encoder: Encoder, lane: Lane, batch: list[Texts]) -> list[bytes]:
        """A service's calls count with the judge's. Work on this machine is no call, and costs nothing."""
        session = self.session
        if session.options.offline and not encoder.is_on_disk:
            raise NoVerdict(f"the result of {encoder.spec.id} is not in the cache, and the run is offline")

        async def send() -> Output:
            numbers, usage = await encoder.encode(batch, session.http)
            return Output(usage=usage, raw=numbers)

        await session.once((encoder, "warm"), partial(self._warm_up, encoder))
        if encoder.is_on_disk:
            return list((await self.dispatcher.send(lane, send, self.wallet, Meter())).raw)
        size = sum(len(text) for texts in batch for text in texts)
        return list((await self._pay(lane, send, session.progress.judge, encoder, size)).raw)

    async def _weights(self, model: Provider) -> str | None:
        """Where the weights cannot be asked for offline, they are taken to be those last seen."""
        cache, offline = self.session.cache, self.session.options.offline
        key = cache_key(model.endpoint, "last weights", 0, model.spec.id.encode())
        digest = await self._getting_ready(partial(model.weights_digest, self.session.http, offline=offline))
        if digest:
            cache.write(key, digest.encode(), pinned=True)
        elif offline and (last := cache.read(key)):
            return last.decode()
        return digest

    async def _warm_up(self, model: Provider) -> None:
        await self._getting_ready(partial(model.warm_up, self.session.http))

    async def _getting_ready(self, step: Callable[[], Awaitable[T]]) -> T:
        self.session.progress.warming_up += 1
        try:
            return await self.dispatcher.get_ready(step, self.wallet)
        finally:
            self.session.progress.warming_up -= 1

    async def _cached_or_claimed(
        self,
        key: bytes | None,
        meter: Meter,
        model: Model | None = None,
        *,
        even_offline: bool = False,
        files: "DataFiles | None" = None,
    ) -> Output | None:
        """The saved answer; or None, and then `key` is ours to fetch and release."""
        session = self.session
        if key:
            self.entries += (key,)
        while twin := session.twin_of(key):
            await twin.wait()
        if key and (hit := session.cache.get(key)) and (not files or files.are_unchanged(session.cache, key)):
            self.hits += 1
            if model and hit.usd is None:  # Its price may have become known since.
                _price(hit, model)
            if not self.probe:
                meter.add(hit, cached=True)
            return hit
        self.misses += 1
        if self.probe or (session.options.offline and not even_offline):
            raise NotCached
        if self.dispatcher.stopped:
            raise NoVerdict(self.dispatcher.stopped)
        if key:
            session.claim(key)
        return None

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


def sane_usage(usage: Usage | None) -> Usage | None:
    return usage if usage and 0 <= usage.input < _MOST_TOKENS and 0 <= usage.output < _MOST_TOKENS else None


def _price(output: Output, model: Provider) -> float | None:
    output.usage = sane_usage(output.usage)
    if output.usd is None:
        output.usd = model.cost_of(output)
    return output.usd
