"""What `blame`, `coverage` and `compare` share: variants of a target, one budget, and a `Run` at the end."""

from collections.abc import Sequence

from stillgood.core.errors import SuiteError
from stillgood.core.run import Sample
from stillgood.engine.prepare import PreparedCase, PreparedSuite
from stillgood.engine.sampling import Sampler
from stillgood.targets.base import Target, Variant

Job = tuple[Target, PreparedCase, int]
"""A sample to draw: of what, on which case, with which index."""


def own_variant(suite: PreparedSuite, command: str) -> Variant:
    if suite.target.variant is None:
        raise SuiteError(
            f"`{command}` varies one prompt and its model, and this suite tests something else. "
            "Name a suite that has `prompt` or `messages`.",
            suite.where,
        )
    return suite.target.variant


def variable_suites(suites: Sequence[PreparedSuite], command: str) -> list[PreparedSuite]:
    """Those that have a selected case and a prompt to vary. Raises `SuiteError` if none has."""
    selected = [suite for suite in suites if suite.cases]
    variable = [suite for suite in selected if suite.target.variant]
    if not variable:
        own_variant(selected[0], command)
    return variable


async def draw_all(sampler: Sampler, jobs: Sequence[Job]) -> list[Sample]:
    """A sample for each job, in order. One that an interrupt kept from being drawn is an error."""
    samples = [Sample("", [], index, error="interrupted") for _, _, index in jobs]
    progress = sampler.session.progress

    async def draw(place: int) -> None:
        samples[place] = await sampler.draw(*jobs[place])
        progress.drawn += 1
        progress.errors += samples[place].outcome == "error"

    progress.planned += len(jobs)
    await sampler.session.each(range(len(jobs)), draw)
    return samples


def why_stopped(sampler: Sampler, samples: Sequence[Sample]) -> str:
    """What kept these samples from being judged."""
    if sampler.wallet.ran_out:
        return "the suite's budget ran out"
    errors = (each.reason for sample in samples for each in sample.problems if each.outcome == "error")
    return sampler.session.dispatcher.stopped or next(errors, "some samples could not be judged")
