"""What drawing some samples would cost, worked out without sending anything."""

from collections.abc import Iterable

from stillgood.calls.session import Session
from stillgood.core.chat import Request, Usage
from stillgood.core.plans import Estimate, Preview
from stillgood.engine.prepare import PreparedCase, PreparedSuite
from stillgood.engine.sampling import Order, Sampler
from stillgood.engine.suite_trial import SuiteTrial
from stillgood.models.base import Model
from stillgood.models.registry import open_model
from stillgood.targets.base import Target
from stillgood.text.strings import as_text

CHARS_A_TOKEN = 4
_USUAL_ANSWER_TOKENS = 300
_USUAL_JUDGE_CALL = Usage(input=400, output=100)


async def estimate(session: Session, suite: PreparedSuite, orders: Iterable[Order]) -> Estimate:
    sampler, judge_spec = Sampler(session, suite.suite), suite.suite.judge_model
    judge = open_model(judge_spec, suite.suite.folder.path) if judge_spec else None
    total, last = Estimate(), None
    for target, prepared, index, _ in orders:
        calls, judge_calls = (
            prepared.outline.calls,
            prepared.checks.judge_calls + prepared.outline.judge_calls if judge else 0,
        )
        if not (calls or judge_calls):
            continue
        if last != (id(target), id(prepared)):  # Pricing is slow, and a case's samples come in a row.
            last, cacheable = (id(target), id(prepared)), target.is_cacheable(prepared.case)
            usd, judge_usd = _prices(target, prepared, judge if judge_calls else None)
        cached = cacheable and await sampler.is_cached(target, prepared, index)
        total += Estimate(calls, 0, calls * cached, 0.0 if cached or not calls else usd and usd * calls)
        if judge_calls:
            total += Estimate(0, judge_calls, 0, judge_usd and judge_usd * judge_calls)
    return total


async def preview(trial: SuiteTrial, session: Session, shown: int | None) -> Preview:
    """What a run would send first, with the requests of `shown` cases, or of all."""
    suite, target = trial.prepared, trial.prepared.target
    await trial.find_replays(Sampler(session, suite.suite))
    near_a_bar = suite.gate.pass_rate is not None and suite.gate.samples is None
    return Preview(
        suite.suite.name,
        target.version(),
        len(suite.cases),
        [(each.case, target.first_request(each.case)) for each in suite.cases[:shown]],
        await estimate(session, suite, map(trial.order_for, trial.next_jobs())),
        target.notes,
        may_grow=target.redrawable and (trial.reference is not None or near_a_bar),
    )


def _prices(target: Target, prepared: PreparedCase, judge: Model | None) -> tuple[float | None, float | None]:
    """The dollars of one call to the target's model, and of one to the judge. None where unknown."""
    priced = next((model for model in target.models[:1] if model.cost(_USUAL_JUDGE_CALL) is not None), None)
    if not (priced or judge):
        return None, 0.0
    usage = _usual_usage(target, prepared)
    return (
        priced.cost(usage) if priced else None,
        judge.cost(_USUAL_JUDGE_CALL + Usage(usage.total)) if judge else 0.0,
    )


def _usual_usage(target: Target, prepared: PreparedCase) -> Usage:
    """A guess at one call's tokens, from the length of its request."""
    request = target.first_request(prepared.case) or Request([])
    chars = sum(len(message.content) for message in request.messages) + len(as_text(request.tools))
    cap = target.models[0].spec.cap if target.models else None
    return Usage(chars // CHARS_A_TOKEN, min(cap or _USUAL_ANSWER_TOKENS, _USUAL_ANSWER_TOKENS))
