"""Which instructions the tests protect."""

import asyncio
from collections.abc import Sequence
from functools import partial
from itertools import product

from msgspec import structs

from stillgood.calls.session import Session
from stillgood.calls.streams import Stream
from stillgood.calls.tap.settings import Edit
from stillgood.core.errors import SuiteError
from stillgood.core.findings import Coverage
from stillgood.core.plans import CoveragePlan
from stillgood.core.run import CaseResult, Run, Sample
from stillgood.core.settings import Gate
from stillgood.engine.estimates import CHARS_A_TOKEN, estimate
from stillgood.engine.prepare import PreparedSuite
from stillgood.engine.sampling import Order, Sampler
from stillgood.engine.trial import Job
from stillgood.targets.app.base import AppTarget
from stillgood.targets.base import Target
from stillgood.text.strings import as_text
from stillgood.tools.coverage.instructions import Instructions
from stillgood.tools.coverage.removal import notices
from stillgood.tools.coverage.requests import SentInstructions
from stillgood.tools.experiments import draw_all, own_variant, why_stopped
from stillgood.tools.likeness import terms

_AT_ONCE = 4
"""Instructions under test. With all at once, a budget that ran out would leave none of them settled."""


async def plan_coverage(suite: PreparedSuite, session: Session) -> CoveragePlan:
    if isinstance(suite.target, AppTarget):  # Its instructions are known only once it has run.
        if not suite.target.tapping:
            raise SuiteError(
                "`coverage` edits an application's model calls. Remove `model_calls: off`.", suite.where
            )
        a_round = [Order(suite.target, case, Stream.RUNS) for case in suite.cases]
        return CoveragePlan(suite.suite.name, len(suite.cases), None, await estimate(session, suite, a_round))
    instructions = Instructions(own_variant(suite, "coverage").prompt)
    targets = [
        suite.target,
        *(without_instruction(suite, instructions, n) for n in range(instructions.count)),
    ]
    streams, rounds = (Stream.RUNS, Stream.COVERAGE_SECOND_LOOK), range(session.options.samples or 1)
    orders = [
        Order(target, case, stream + step)
        for target, case, stream, step in product(targets, suite.cases, streams, rounds)
    ]
    total = await estimate(session, suite, orders)
    return CoveragePlan(suite.suite.name, len(suite.cases), instructions.count, total)


async def add_coverage(run: Run, suites: Sequence[PreparedSuite], session: Session) -> Run:
    """`run` of these suites, with `coverage` set on each. It spends what the run left of each budget."""
    for suite, result in zip(suites, run.suites, strict=True):
        sampler = Sampler(session, suite.suite)
        with suite.suite.folder.environment:
            survey = Survey(suite, instructions_of(suite, result.cases, "coverage"), sampler)
            await session.together([survey.test(number) for number in range(survey.instructions.count)])
        result.coverage = Coverage(survey.instructions.passages, survey.cut_short)
        if survey.cut_short:
            result.notes.append(f"Coverage is incomplete: {why_stopped(sampler, survey.errors).rstrip('.')}.")
    return session.as_run(run.suites, partial=run.partial)


def instructions_of(
    suite: PreparedSuite, cases: Sequence[CaseResult], command: str
) -> Instructions | SentInstructions:
    """An application's are read from what it sent for these `cases`."""
    if not isinstance(suite.target, AppTarget):
        return Instructions(own_variant(suite, command).prompt)
    samples = [sample for case in cases for sample in case.samples]
    if not any(sample.model_calls for sample in samples):
        why = next((f" ({sample.error.rstrip('.')})" for sample in samples if sample.error), "")
        raise SuiteError(
            f"`{command}` edits an application's model calls, and none was seen{why}.", suite.where
        )
    return SentInstructions(cases, suite.target.sources())


def without_instruction(
    suite: PreparedSuite, instructions: Instructions | SentInstructions, number: int
) -> Target:
    if isinstance(instructions, SentInstructions):
        assert isinstance(suite.target, AppTarget) and suite.target.tapping
        edit = Edit(f"without {instructions.text(number)}", partial(instructions.remove, number))
        return suite.target.tapped(structs.replace(suite.target.tapping, edit=edit))
    variant = structs.replace(own_variant(suite, "coverage"), prompt=instructions.without(number))
    return suite.target.varied(variant)


class Survey:
    """The test of each of one prompt's instructions."""

    def __init__(
        self, suite: PreparedSuite, instructions: Instructions | SentInstructions, sampler: Sampler
    ) -> None:
        self._suite, self._sampler = suite, sampler
        self.instructions = instructions
        self.cut_short = False
        self.errors: list[Sample] = []
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._check_names: dict[str, str] = {}
        self._terms = [
            terms(as_text([each.case.id, each.case.vars, each.case.expected])) for each in suite.cases
        ]

    async def test(self, number: int) -> None:
        cases, words = self._suite.cases, terms(self.instructions.text(number))
        shorter = without_instruction(self._suite, self.instructions, number)
        order = sorted(range(len(cases)), key=lambda case: -len(words & self._terms[case]))
        tokens: dict[tuple[int, bool], int] = {}
        gate = Gate(samples=self._sampler.session.options.samples)
        async with self._turns:
            found = await notices(
                partial(self._draw, shorter, tokens), [each.keys for each in cases], order, gate
            )
        self.cut_short |= found.errors

        passages = [each for each in self.instructions.passages if each.instruction == number]
        length = sum(len(each.text) for each in passages)
        both = {case for case, whole in tokens if (case, not whole) in tokens}
        saved = (tokens[case, True] - tokens[case, False] for case in order if case in both)
        cost = next((count for count in saved if count > 0), max(1, round(length / CHARS_A_TOKEN)))
        for passage in passages:
            passage.state = found.state
            passage.by = [(cases[case].case.id, self._check_names[key]) for case, key in found.by]
            passage.tokens = round(cost * len(passage.text) / length)
            cost, length = cost - passage.tokens, length - len(passage.text)

    async def _draw(
        self, shorter: Target, tokens: dict[tuple[int, bool], int], jobs: list[Job]
    ) -> list[Sample]:
        """The reference is the whole prompt, whose samples serve for every instruction."""

        async def draw(target: Target, job: Job) -> Sample:
            order = Order(target, self._suite.cases[job.case], job.sample_index)
            return (await draw_all(self._sampler, [order]))[0]

        async def sample_for(job: Job) -> Sample:
            if whole := job.kind == "reference":
                sample = await self._sampler.session.once((self, job), partial(draw, self._suite.target, job))
            else:
                sample = await draw(shorter, job)
            self._check_names |= {verdict.key: verdict.name for verdict in sample.checks}
            if sample.usage and not sample.transcript:
                tokens[job.case, whole] = sample.usage.input
            if not self.errors and sample.outcome == "error":
                self.errors.append(sample)
            return sample

        return await asyncio.gather(*map(sample_for, jobs))
