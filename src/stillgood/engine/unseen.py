"""What cannot be done for an application none of whose model calls are seen."""

from collections.abc import Sequence

from stillgood.core.errors import SuiteError, Where
from stillgood.core.run import Sample
from stillgood.engine.suite import Suite
from stillgood.store.files import shown
from stillgood.targets.base import Target

NO_CALL_SEEN = (
    "No model call of the application was seen, so each run counts as one call, and none is replayed."
)


def refuse_idle_options(suite: Suite, target: Target, samples: Sequence[Sample]) -> None:
    """Raise `SuiteError` for an option that had no effect on any of these answers."""
    calls = [call for sample in samples for call in sample.model_calls]
    where = Where(shown(suite.file)) if suite.file else None
    swap = target.tapping and target.tapping.swap
    if swap and not any(call.swapped for call in calls):
        why = "another model applies only to a prompt or to calls that are seen, and none was seen"
        if calls:
            why = "the application asks only for " + ", ".join(sorted({call.model for call in calls}))
        raise SuiteError(f"nothing was sent to {swap.spec.id}: {why}. Leave it out.", where)
    is_compared = suite.revision or (suite.baseline and suite.baseline.exists())
    if suite.gate.token_growth is not None and is_compared and not any(sample.usage for sample in samples):
        remedy = "Have its streams report their usage" if calls else "No model call was seen. Remove it"
        raise SuiteError(f"`token_growth` cannot hold, as this target's tokens are unknown. {remedy}.", where)
    if suite.budget.usd is not None and target.tapping and not calls and not _pays_a_judge(suite):
        raise SuiteError(
            "this target's cost is unknown, as none of its model calls was seen, so no dollar budget can "
            "hold. Limit `calls` or `seconds`.",
            where,
        )


def _pays_a_judge(suite: Suite) -> bool:
    every = (*suite.checks, *(check for case in suite.cases for check in case.checks))
    return any(check.judge_calls for check in every)
