"""What a run would send, for `--dry-run`."""

from collections.abc import Sequence

from msgspec import Struct

from stillgood.calls.session import Session
from stillgood.engine.estimates import Estimate, estimate
from stillgood.engine.prepare import PreparedSuite, prepare
from stillgood.engine.sampling import Sampler
from stillgood.engine.suite import Suite
from stillgood.engine.trial import Trial
from stillgood.gate import next_draws


class Preview(Struct):
    suite: PreparedSuite
    estimate: Estimate
    may_grow: bool
    """The gate may ask for more samples once it has seen these."""


async def preview(suites: Sequence[Suite], session: Session) -> list[Preview]:
    return [
        await _preview(Trial(suite), session) for suite in prepare(suites, session.options) if suite.cases
    ]


async def _preview(trial: Trial, session: Session) -> Preview:
    suite, past = trial.prepared, trial.past
    sampler = Sampler(session, suite.suite)
    await trial.find_replays(sampler)
    draws = [
        (trial.cases[want.case].prepared, trial.cases[want.case].take_indices(want.kind, want.count))
        for want in next_draws(trial.evidence)
        if want.kind == "scheduled"
    ]
    total = await estimate(sampler, suite, draws)
    if past and past.target:
        changed = [(each.earlier, [0]) for each in trial.cases if each.earlier and not each.evidence.replayed]
        total += await estimate(sampler, suite, changed, past.target)
    near_a_bar = suite.gate.pass_rate is not None and suite.gate.samples is None
    return Preview(suite, total, suite.target.redrawable and (past is not None or near_a_bar))
