"""Draws samples: answers, and their verdicts."""

import types
from collections.abc import Generator, Sequence
from contextlib import suppress
from typing import NamedTuple

from stillgood.calls.caller import Caller
from stillgood.calls.session import Session
from stillgood.core.chat import Output
from stillgood.core.errors import NoVerdict
from stillgood.core.run import Sample
from stillgood.engine.prepare import PreparedCase
from stillgood.engine.suite import Suite
from stillgood.engine.unseen import refuse_idle_options
from stillgood.engine.withheld import WithheldSamples
from stillgood.models.wire.turns import set_reasoning_apart
from stillgood.targets.base import Target


class Order(NamedTuple):
    """All that it takes to draw one sample."""

    target: Target
    prepared: PreparedCase
    sample_index: int
    of_reference: bool = False


class Sampler:
    """Draws samples at one suite's expense."""

    def __init__(self, session: Session, suite: Suite) -> None:
        self.session = session
        self.wallet = session.wallet(suite.name, suite.budget)
        self.of_reference = session.dispatcher.aside()
        """A bad key or an unknown model stops the whole run, unless only the reference has it."""
        self._suite = suite
        self._looked_at: set[Target] = set()
        self._withheld = WithheldSamples(session)

    def caller(self, index: int) -> Caller:
        return Caller(self.session, self.wallet, index)

    async def draw_all(self, orders: Sequence[Order]) -> list[Sample | None]:
        """A sample for each order, or None where an interrupt came first."""
        progress = self.session.progress

        async def draw(order: Order) -> Sample:
            sample = await self._draw(*order)
            progress.drawn += 1
            if not order.of_reference:
                progress.count(sample)
            return sample

        progress.planned += len(orders)
        samples = await self.session.each(orders, draw)
        self._look_at_first_answers(orders, samples)
        return samples

    def _look_at_first_answers(self, orders: Sequence[Order], samples: list[Sample | None]) -> None:
        """Only an application's answers can show that an option has no effect on it."""
        answers: dict[Target, list[Sample]] = {}
        for order, sample in zip(orders, samples, strict=True):
            if sample and not (sample.error or order.of_reference or order.target.models):
                answers.setdefault(order.target, []).append(sample)
        for target in answers.keys() - self._looked_at:
            self._looked_at.add(target)
            refuse_idle_options(self._suite, target, answers[target])

    async def is_cached(self, target: Target, prepared: PreparedCase, index: int) -> bool:
        if self.session.options.fresh:
            return False
        if self._withheld.recall(target, prepared, index):
            return True
        caller = Caller(self.session, self.wallet, index, probe=True)
        with suppress(NoVerdict):
            await target.answer(prepared.case, caller)
        return caller.hits > 0 and not caller.misses

    async def _draw(self, target: Target, prepared: PreparedCase, index: int, of_reference: bool) -> Sample:
        if earlier := self._withheld.recall(target, prepared, index):
            self.session.progress.target.add(earlier.as_output(), cached=True)
            return earlier
        caller = Caller(
            self.session, self.wallet, index, dispatcher=self.of_reference if of_reference else None
        )
        sample = self._withheld.screen(await self._judged(target, prepared, caller), target, prepared, caller)
        sample.answer = self.session.spool.keep(sample.answer)
        return sample

    async def _judged(self, target: Target, prepared: PreparedCase, caller: Caller) -> Sample:
        try:
            attempt = await target.answer(prepared.case, caller)
        except NoVerdict as error:
            return Sample("", [], caller.index, error=str(error), leaked=bool(caller.caught))
        output, cached = attempt.output, caller.hits > 0 and not caller.misses
        if caller.misses:
            await _let_waiting_calls_go()
        if not target.from_model:
            split_reasoning(output)
        verdicts = list(attempt.verdicts)
        if attempt.answered:
            if not (target.from_model or prepared.checks.may_want_nothing):
                refuse_empty(output)
            alone = not prepared.outline.judges
            verdicts += await prepared.checks.apply(
                output, attempt.sent, caller, alone=alone, wants_refusal=attempt.wants_refusal
            )
        return Sample(
            output.text,
            verdicts,
            caller.index,
            cached=cached,
            reasoning=output.reasoning,
            calls=output.calls,
            transcript=output.transcript,
            wrong_turn=attempt.wrong_turn,
            usage=output.usage,
            usd=output.usd,
            seconds=output.seconds,
            first_token_seconds=output.first_token_seconds,
            served=output.served,
            model_calls=output.model_calls,
            leaked=bool(caller.caught),
        )


@types.coroutine
def _let_waiting_calls_go() -> Generator[None]:
    """One turn of the loop saves the answers and one sends the next calls, which travel while we check."""
    yield
    yield


def split_reasoning(output: Output) -> None:
    """An application or a recording may pass on a model's `<think>` block."""
    set_reasoning_apart(output)
    if output.reasoning and _is_empty(output):
        output.end, output.end_detail = "cut_off", "cut off after its reasoning"


def refuse_empty(output: Output) -> None:
    """An application that swallows an outage returns nothing, which lacks every forbidden word."""
    if _is_empty(output):
        output.end, output.end_detail = "cut_off", "empty"


def _is_empty(output: Output) -> bool:
    return output.end == "finished" and not (output.calls or output.text.strip())
