"""One sample's model calls, from the request's arrival to its place in the sample."""

import asyncio
import time
from concurrent.futures import Future

from msgspec import structs

from stillgood.calls import loops
from stillgood.calls.caller import Caller, sane_usage
from stillgood.calls.conversation_ids import holds_id, without_ids
from stillgood.calls.tap import reading
from stillgood.calls.tap.churn import changing_part
from stillgood.calls.tap.live import LiveCall
from stillgood.calls.tap.messages import OPAQUE, SHARED, ModelRequest, Reply, refusal
from stillgood.calls.tap.replies import Kept, Replies, Slot, digest_of, is_repeatable
from stillgood.calls.tap.settings import Swap, Tapping
from stillgood.calls.tap.workers import Worker, current_tap
from stillgood.calls.tapes import tapes
from stillgood.calls.wallet import NO_USAGE
from stillgood.core.chat import ModelCall, Output
from stillgood.core.errors import CallError, NotCached, NoVerdict, SuiteError
from stillgood.models.base import Model
from stillgood.models.registry import open_model
from stillgood.models.retry import CROWDED_STATUSES
from stillgood.text.privacy import keys
from stillgood.text.strings import shorten

ENDED = refusal("the sample has ended")
_IN_OTHER_THREADS = (
    "Some model calls came from a thread, task or process that outlives a sample, so they count for none. "
    "Hand a thread the work with `contextvars.copy_context().run` (in Node, `AsyncResource.bind`), "
    "or run with --concurrency 1."
)


class Exchange:
    """One request, and what became of it."""

    def __init__(self, request: ModelRequest, worker: Worker | None) -> None:
        self.request, self.worker = request, worker
        self.began, self.ended = time.perf_counter(), float("inf")
        self.swap: Swap | None = None
        self.model: Model | None = None
        """The one that answers, where the request does not go to the application's own server."""
        self.slot: Slot | None = None
        self.reserved = 0.0
        self.live: LiveCall | None = None
        self.kept: Kept | None = None
        self.cached = False
        self.error = ""
        self.is_left = False
        """The application chose not to hear the stream out, which is no failure."""

    @property
    def is_under_way(self) -> bool:
        return self.live is not None and not (self.kept or self.error)

    @property
    def failure(self) -> str:
        """`error`, with what the server said, as far as that has been read."""
        if not (self.error and self.live and self.live.status >= 300):
            return self.error
        return f"{self.error}: {_start_of(self.live.reply)}".removesuffix(": ")


class Tap:
    """Decides what becomes of each request of one sample. Only `begin` may be called off the engine's loop.

    `case` names the application and its input, so that its requests can be compared between runs.
    """

    def __init__(self, caller: Caller, tapping: Tapping, replies: Replies, case: str = "") -> None:
        self.caller, self.tapping, self.replies = caller, tapping, replies
        self.exchanges: list[Exchange] = []
        self.refused: NoVerdict | SuiteError | None = None
        """Why a request was first refused. The sample then shows nothing, whatever was made of that."""
        self._strays: list[Exchange] = []
        """The calls made while this sample ran that may be its own, though they came to another tap."""
        self._is_apart = False
        self._case = case
        self._taken: set[Slot] = set()
        self._deciding: set[asyncio.Task[object]] = set()
        self._last_end = 0.0
        self._closed = False

    def begin(self, request: ModelRequest, worker: Worker | None = None) -> Future[Reply | LiveCall]:
        """The reply to give the application, or the call for it to send."""
        return loops.start(self._begin(Exchange(request, worker)))

    def apart(self) -> "Tap":
        """One for a call whose sample is unknown: it is varied, counted and budgeted, and never replayed."""
        self.caller.session.note(_IN_OTHER_THREADS)
        stray = Tap(self.caller.aside(), self.tapping, Replies())
        stray._is_apart = True
        return stray

    def start_over(self) -> None:
        """The application is run again, and may repeat its requests. Those under way end by themselves."""
        self.exchanges, self._taken, self._strays, self.refused = [], set(), [], None

    async def close(self) -> None:
        """End what is still under way, and take no more."""
        self._closed = True
        for task in self._deciding:
            task.cancel()
        if self._deciding:
            await asyncio.wait(self._deciding)
        await self.catch_up()

    async def catch_up(self) -> None:
        """Take the replies that the application has not read to their end as they stand."""
        for live in (each.live for each in self.exchanges if each.live and each.is_under_way):
            live.end(left=True)
            await asyncio.sleep(0)

    def let_go(self, worker: Worker) -> None:
        """It lives on, and what it has under way is for another sample. That ends by itself."""
        self.exchanges = [one for one in self.exchanges if one.worker is not worker or one.kept or one.error]

    def disown_shared_workers(self) -> None:
        """A thread or task that was started for this sample, and lives on, may have worked for others."""
        own = [each for each in self.exchanges if not (each.worker and each.worker.is_at_work())]
        if len(own) < len(self.exchanges):
            self.caller.session.note(_IN_OTHER_THREADS)
            self.exchanges = own

    @property
    def last(self) -> list[Exchange]:
        """The calls after whose end no other began, which leaves none to make up for them."""
        answers = [each for each in self.exchanges if each.request.codec != SHARED]
        latest = max((each.began for each in answers), default=0.0)
        final = [each for each in self.exchanges[-1:] if each.request.codec == SHARED]
        return [each for each in (*answers, *final) if each.ended >= latest]

    @property
    def failure(self) -> str:
        """What went wrong with a last call, or with a stray that no retry mended."""
        strays = {each.request.body: each for each in self._strays if self._may_own(each)}
        failed = (each for each in (*self.last, *strays.values()) if each.error and not each.is_left)
        return next((f"its last model call failed: {each.failure}" for each in failed), "")

    @property
    def is_crowded_out(self) -> bool:
        """Whether the service turned a last call away for now."""
        return any(each.error and each.live and each.live.status in CROWDED_STATUSES for each in self.last)

    def _may_own(self, stray: Exchange) -> bool:
        return stray.worker is None or (not self.exchanges and stray.worker.is_at_work())

    def model_calls(self) -> tuple[ModelCall, ...]:
        return tuple(map(_as_model_call, self.exchanges))

    async def _begin(self, exchange: Exchange) -> Reply | LiveCall:
        if self._closed:
            return ENDED
        task = asyncio.current_task()
        assert task
        self._deciding.add(task)
        self.exchanges.append(exchange)
        if self._is_apart or (exchange.worker and exchange.worker.thread):
            for other in list(current_tap.open.values()):
                if isinstance(other, Tap) and other is not self:
                    other._strays.append(exchange)
        self.caller.saw_model_call()
        keys.add_credentials(reading.named_texts(exchange.request))
        try:
            return await self._decide(exchange)
        except (NoVerdict, SuiteError) as error:
            self.refused = self.refused or error
            self._fail(exchange, str(error))
            return refusal(str(error))
        except asyncio.CancelledError:
            self._fail(exchange, "it was cancelled")
            return ENDED
        finally:
            self._deciding.discard(task)

    async def _decide(self, exchange: Exchange) -> Reply | LiveCall:
        self._vary(exchange)
        if kept := await self._find(exchange):
            return kept.reply
        await self._afford(exchange)
        if exchange.model is None:
            soon = asyncio.get_running_loop().call_soon_threadsafe
            exchange.live = LiveCall(exchange.request, lambda live: soon(self._end_live, exchange, live))
            return exchange.live
        reply = None
        try:
            reply = await self._reroute(exchange.model, exchange.request)
        finally:
            self._end(exchange, reply, "" if reply else "it gave no reply")
        return reply

    def _vary(self, exchange: Exchange) -> None:
        edit, swap = self.tapping.edit, self.tapping.swap
        if not (edit or swap):
            return
        from stillgood.calls.tap import varying

        if edit:
            exchange.request = varying.edited(exchange.request, edit)
        if swap and varying.applies(swap, request := exchange.request):
            exchange.swap, exchange.request = swap, varying.for_model(swap.spec, request, self.caller.index)
            if not varying.stays_in_place(swap.spec, request):
                models = self.caller.session.swapped_in
                if (name := repr(swap)) not in models:
                    models[name] = open_model(swap.spec, swap.folder)
                exchange.model = models[name]

    async def _find(self, exchange: Exchange) -> Kept | None:
        request, model, caller = exchange.request, exchange.model, self.caller
        weights = await caller.weights_of(model) if model else None
        if is_repeatable(request):
            digest = digest_of(request, model.endpoint if model else "")
            slot = Slot(digest, 0, request.codec == SHARED, weights)
            while slot in self._taken and not slot.shared:
                slot = structs.replace(slot, repeat=slot.repeat + 1)
            self._taken.add(slot)
            if kept := await self.replies.find(slot, request):
                exchange.kept, exchange.cached, exchange.ended = kept, True, time.perf_counter()
                self._price(exchange, kept.output)
                caller.hits += 1
                if not tapes and (holds_id(request.body) or holds_id(f"{request.url} {request.headers}")):
                    caller.replayed_an_id = True
                caller.session.progress.target.add(kept.output, cached=True)
                return kept
            exchange.slot = slot
            self._look_for_churn(exchange)
        elif tapes:  # It cannot be recorded, so a replay must refuse it.
            tapes[-1].play("", lambda: request.parts.path)
        caller.misses += 1
        return None

    def _look_for_churn(self, exchange: Exchange) -> None:
        """Only a sample's first miss tells, since later requests follow from its answer."""
        answers = [each for each in self.exchanges if each.request.codec != SHARED]
        if self.tapping.mode == "live" or self.tapping.edit or not self._case or exchange not in answers:
            return
        session, step = self.caller.session, answers.index(exchange)
        place, index = f"{self._case} {step} {exchange.request.model}", self.caller.index if step else 0
        part = changing_part(session.cache, place, index, without_ids(exchange.request.body))
        if part and all(each.cached for each in answers[:step]) and not session.has_shown_churn:
            session.has_shown_churn = True
            session.note(f"Part of a request differs on every run, which defeats the cache: {part}.")

    async def _afford(self, exchange: Exchange) -> None:
        caller, request = self.caller, exchange.request
        if caller.session.options.offline:
            raise NotCached
        if caller.dispatcher.stopped:
            raise NoVerdict(caller.dispatcher.stopped)
        caller.wallet.seconds_left(0)
        # The application may not read on in a stream of its own until this call is answered.
        is_held_up = any(each.is_under_way and each.request.streams for each in self.exchanges)
        exchange.reserved = await caller.wallet.reserve(
            request.model, len(request.body), patience=0 if is_held_up else caller.session.options.timeout
        )
        exchange.began = time.perf_counter()
        caller.session.progress.target.made += 1

    async def _reroute(self, model: Model, request: ModelRequest) -> Reply:
        from stillgood.calls.tap.rerouting import reply_from

        http = self.caller.session.http

        async def send() -> Output:
            return Output(raw=await reply_from(model, request, http))

        reply: Reply = (await self.caller.send_to(model, send)).raw
        return reply

    def _end_live(self, exchange: Exchange, live: LiveCall) -> None:
        self._end(exchange, live.reply if live.status else None, live.error)

    def _end(self, exchange: Exchange, reply: Reply | None, error: str) -> None:
        """Read a reply that was paid for, count it, and keep it if it is an answer."""
        request, wallet, usd = exchange.request, self.caller.wallet, None
        try:
            if reply is None or error:
                raise CallError(error or "it gave no reply")
            exchange.kept = kept = self._read(exchange, reply)
        except CallError as failure:
            exchange.is_left = isinstance(failure, reading.Unended) and bool(
                exchange.live and exchange.live.left
            )
            self._fail(exchange, str(failure))
        else:
            usd = kept.output.usd or 0.0
            if kept.output.usd is None and request.codec != SHARED:
                wallet.cannot_count(request.model, "has no known price" if kept.output.usage else NO_USAGE)
            self.caller.session.progress.target.add(kept.output, cached=False)
            if exchange.slot:
                self.replies.settle(exchange.slot, request, kept)
        wallet.settle(request.model, len(request.body), exchange.reserved, usd)

    def _read(self, exchange: Exchange, reply: Reply) -> Kept:
        try:
            output = reading.answer_in(exchange.request, reply)
        except CallError:
            if reply.status < 300:
                raise
            said = "" if exchange.live else f": {_start_of(reply)}"  # `failure` adds a live call's.
            raise CallError(f"it was answered with HTTP {reply.status}{said}") from None
        output.usage = sane_usage(output.usage)
        self._price(exchange, output)
        # Calls that overlap share the time, so that the sum is what a replay has spared the application.
        exchange.ended = now = time.perf_counter()
        output.seconds, self._last_end = round(now - max(exchange.began, self._last_end), 4), now
        return Kept(reply, output)

    def _price(self, exchange: Exchange, output: Output) -> None:
        price = exchange.swap and exchange.swap.spec.price
        if output.usage and price:
            output.usd = price.of(output.usage)
        elif output.usd is None:
            model = exchange.model
            output.usd = model.cost_of(output) if model else reading.list_price_of(exchange.request, output)

    def _fail(self, exchange: Exchange, error: str) -> None:
        """A retry takes the place of the call that failed, which is where the next run looks for it."""
        exchange.error, exchange.ended = keys.hide_in_error(error), time.perf_counter()
        if slot := exchange.slot:
            exchange.slot = None
            self._taken.discard(slot)
            self.replies.settle(slot, exchange.request, None)


def _start_of(reply: Reply) -> str:
    return shorten(keys.hide_in_error(reply.body[:4096].decode(errors="replace")), 200)


def _as_model_call(exchange: Exchange) -> ModelCall:
    request, kept = exchange.request, exchange.kept
    output = kept.output if kept else Output()
    return ModelCall(
        request.model,
        tuple(reading.messages_of(request)),
        output.text,
        output.calls,
        output.usage,
        output.usd,
        exchange.cached,
        settings=reading.settings_of(request),
        end=output.end,
        end_detail=output.end_detail,
        error=exchange.failure,
        served=output.served,
        id=kept.id if kept else "",
        embeds=request.codec == SHARED,
        unread=request.codec == OPAQUE,
        swapped=exchange.swap is not None,
    )
