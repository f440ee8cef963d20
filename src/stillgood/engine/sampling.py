"""Draws one sample: an answer and its verdicts."""

from contextlib import suppress
from functools import lru_cache

from stillgood.calls.caller import Caller
from stillgood.calls.session import Session
from stillgood.core.case import Case
from stillgood.core.chat import Output
from stillgood.core.errors import NoVerdict
from stillgood.core.run import Sample
from stillgood.engine.prepare import PreparedCase
from stillgood.engine.suite import Suite
from stillgood.gate.evidence import Draw
from stillgood.models.wire.turns import set_reasoning_apart
from stillgood.targets.base import Target


class Sampler:
    """Draws at one suite's expense."""

    def __init__(self, session: Session, suite: Suite, *, aside: bool = False) -> None:
        """A bad key or an unknown model stops the whole run, unless the sampler is `aside`."""
        self.dispatcher = session.dispatcher.aside() if aside else session.dispatcher
        self.session = session
        self.wallet = session.wallet(suite.name, suite.budget)

    async def draw(self, target: Target, prepared: PreparedCase, index: int) -> Sample:
        caller = Caller(self.session, self.wallet, index, dispatcher=self.dispatcher)
        try:
            attempt = await target.answer(prepared.case, caller)
        except NoVerdict as error:
            return Sample("", [], index, error=str(error))
        output, cached = attempt.output, caller.hits > 0 and not caller.misses
        if not target.from_model:
            split_reasoning(output)
        verdicts = list(attempt.verdicts)
        if attempt.answered:
            # An application that swallows an outage returns nothing, which lacks every forbidden word.
            if not target.from_model and _is_empty(output) and not prepared.checks.may_want_nothing:
                output.end, output.end_detail = "cut_off", "empty"
            verdicts += await prepared.checks.apply(
                output, attempt.sent, caller, alone=not prepared.outline.judges
            )
        return Sample(
            self.session.spool.keep(output.text),
            verdicts,
            index,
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
        )

    async def is_cached(self, target: Target, case: Case, index: int) -> bool:
        if self.session.options.fresh:
            return False
        caller = Caller(self.session, self.wallet, index, probe=True)
        with suppress(NoVerdict):
            await target.answer(case, caller)
        return caller.hits > 0 and not caller.misses


def split_reasoning(output: Output) -> None:
    """An application or a recording may pass on a model's `<think>` block."""
    set_reasoning_apart(output)
    if output.reasoning and _is_empty(output):
        output.end, output.end_detail = "cut_off", "cut off after its reasoning"


def _is_empty(output: Output) -> bool:
    return output.end == "finished" and not (output.calls or output.text.strip())


def as_draw(sample: Sample) -> Draw:
    """What the gate needs of a sample."""
    return _draw(tuple([(verdict.key, verdict.outcome) for verdict in sample.checks]), bool(sample.error))


@lru_cache(maxsize=4096)
def _draw(outcomes: tuple[tuple[str, str], ...], no_answer: bool) -> Draw:
    failed = frozenset(key for key, outcome in outcomes if outcome == "fail")
    passed = frozenset(key for key, outcome in outcomes if outcome == "pass") - failed
    error = no_answer or not (passed or failed) or any(outcome == "error" for _, outcome in outcomes)
    return Draw(passed, failed, error)
