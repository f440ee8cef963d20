"""What `blame`, `coverage` and `compare` share: they run variants of a suite's target."""

from collections.abc import Sequence

from stillgood.core.errors import SuiteError
from stillgood.core.run import Sample
from stillgood.engine.prepare import PreparedSuite
from stillgood.engine.sampling import Order, Sampler
from stillgood.engine.suite_trial import SuiteTrial
from stillgood.targets.app.base import AppTarget
from stillgood.targets.base import Variant


def own_variant(suite: PreparedSuite, command: str) -> Variant:
    if suite.target.variant is None:
        raise SuiteError(
            f"`{command}` varies a prompt or an application, and this suite tests something else. "
            "Name a suite that has `prompt` or `messages`, or `python` or `command`.",
            suite.where,
        )
    return suite.target.variant


def with_a_variant(trials: Sequence[SuiteTrial], command: str) -> list[SuiteTrial]:
    """Those with a selected case, and a prompt or application to vary. Raises `SuiteError` if none has."""
    selected = [trial for trial in trials if trial.cases]
    targets = ((trial, trial.prepared.target) for trial in selected)
    if not (found := [trial for trial, one in targets if one.variant or isinstance(one, AppTarget)]):
        own_variant(selected[0].prepared, command)
    return found


async def draw_all(sampler: Sampler, orders: Sequence[Order]) -> list[Sample]:
    """A sample for each order. One that an interrupt kept from being drawn is an error."""
    samples = zip(await sampler.draw_all(orders), orders, strict=True)
    return [sample or Sample("", [], order.sample_index, error="interrupted") for sample, order in samples]


def why_stopped(sampler: Sampler, samples: Sequence[Sample]) -> str:
    """What kept these samples from being judged."""
    if sampler.wallet.ran_out:
        return "the suite's budget ran out"
    errors = (each.reason for sample in samples for each in sample.problems if each.outcome == "error")
    return sampler.session.dispatcher.stopped or next(errors, "some samples could not be judged")
