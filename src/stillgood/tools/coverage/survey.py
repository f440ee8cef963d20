"""Which instructions the tests protect."""

import asyncio
from collections.abc import Sequence
from functools import partial

from msgspec import Struct

from stillgood.calls.session import Session
from stillgood.core.findings import Coverage
from stillgood.core.run import Run, Sample
from stillgood.core.settings import Gate
from stillgood.engine.estimates import Estimate, estimate
from stillgood.engine.prepare import PreparedSuite, as_target
from stillgood.engine.running import as_run
from stillgood.engine.sampling import Sampler, as_draw
from stillgood.engine.suite import Suite
from stillgood.gate import Draw
from stillgood.targets.base import Target, Variant
from stillgood.text.strings import as_text
from stillgood.tools.coverage.instructions import Instructions
from stillgood.tools.coverage.removal import SECOND_LOOK, Wanted, notices
from stillgood.tools.experiments import (
    draw_all,
    own_variant,
    why_stopped,
)
from stillgood.tools.likeness import terms

_AT_ONCE = 4
"""Instructions under test. With all at once, a budget that ran out would leave none of them settled."""
_CHARS_A_TOKEN = 4


class CoveragePlan(Struct):
    suite: PreparedSuite
    instructions: int
    estimate: Estimate
    """Two rounds of the cases on the whole prompt, and two without each instruction."""


async def plan_coverage(suite: PreparedSuite, session: Session) -> CoveragePlan:
    target = own_variant(suite, "coverage")
    instructions = Instructions(target.prompt)
    sampler = Sampler(session, suite.suite)
    indices = [first + step for first in (0, SECOND_LOOK) for step in range(session.options.samples or 1)]
    looks = [(case, indices) for case in suite.cases]
    total = await estimate(sampler, suite, looks)
    for number in range(instructions.count):
        total += await estimate(
            sampler, suite, looks, suite.target.varied(Variant(instructions.without(number), target.model))
        )
    return CoveragePlan(suite, instructions.count, total)


async def add_coverage(run: Run, suites: Sequence[Suite], session: Session) -> Run:
    """`run`, with `coverage` set on each prompt's suite. It spends what the run left of each budget."""
    named = {suite.name: suite for suite in suites}
    for result in run.suites:
        suite = named[result.name]
        if as_target(suite).variant:
            sampler = Sampler(session, suite)
            survey = _Survey(PreparedSuite(suite, session.options), sampler)
            await session.together([survey.test(number) for number in range(survey.instructions.count)])
            result.coverage = Coverage(survey.instructions.passages, survey.cut_short)
            if survey.cut_short:
                result.notes.append(
                    f"Coverage is incomplete: {why_stopped(sampler, survey.errors).rstrip('.')}."
                )
    return as_run(run.suites, session, suites[0], partial=run.partial)


class _Survey:
    def __init__(self, suite: PreparedSuite, sampler: Sampler) -> None:
        self._suite, self._sampler = suite, sampler
        self._target = own_variant(suite, "coverage")
        self.instructions = Instructions(self._target.prompt)
        self.cut_short = False
        self.errors: list[Sample] = []
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._check_names: dict[str, str] = {}
        self._terms = [
            terms(as_text([each.case.id, each.case.vars, each.case.expected])) for each in suite.cases
        ]

    async def test(self, number: int) -> None:
        cases, words = self._suite.cases, terms(self.instructions.text(number))
        shorter = self._suite.target.varied(Variant(self.instructions.without(number), self._target.model))
        order = sorted(range(len(cases)), key=lambda case: -len(words & self._terms[case]))
        tokens: dict[tuple[int, bool], int] = {}
        gate = Gate(samples=self._sampler.session.options.samples)
        async with self._turns:
            found = await notices(
                partial(self._ask, shorter, tokens), [each.keys for each in cases], order, gate
            )
        self.cut_short |= found.errors

        passages = [each for each in self.instructions.passages if each.instruction == number]
        length = sum(len(each.text) for each in passages)
        saved = (tokens[case, True] - tokens[case, False] for case in order if _has_both(tokens, case))
        cost = next((count for count in saved if count > 0), max(1, round(length / _CHARS_A_TOKEN)))
        for passage in passages:
            passage.state = found.state
            passage.by = [(cases[case].case.id, self._check_names[key]) for case, key in found.by]
            passage.tokens = round(cost * len(passage.text) / length)
            cost, length = cost - passage.tokens, length - len(passage.text)

    async def _ask(
        self, shorter: Target, tokens: dict[tuple[int, bool], int], wanted: list[Wanted]
    ) -> list[Draw]:
        async def draw(case: int, whole: bool, index: int) -> Sample:
            job = self._suite.target if whole else shorter, self._suite.cases[case], index
            return (await draw_all(self._sampler, [job]))[0]

        # Every instruction is compared with the same samples of the whole prompt.
        once = self._sampler.session.once
        samples = await asyncio.gather(
            *(once((self, *each), partial(draw, *each)) if each[1] else draw(*each) for each in wanted)
        )
        for (case, whole, _), sample in zip(wanted, samples, strict=True):
            self._check_names |= {verdict.key: verdict.name for verdict in sample.checks}
            if sample.usage and not sample.transcript:
                tokens[case, whole] = sample.usage.input
            if not self.errors and sample.outcome == "error":
                self.errors.append(sample)
        return [as_draw(sample) for sample in samples]


def _has_both(tokens: dict[tuple[int, bool], int], case: int) -> bool:
    return (case, True) in tokens and (case, False) in tokens
