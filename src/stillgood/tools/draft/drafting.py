"""The stages of `draft`: coverage, proposals, and coverage again."""

from collections.abc import Sequence

from msgspec import Struct, structs

from stillgood.calls.options import Options
from stillgood.calls.session import Session
from stillgood.calls.streams import Stream
from stillgood.core.errors import SuiteError
from stillgood.core.findings import Coverage, Draft
from stillgood.core.run import CaseResult, Run
from stillgood.engine.prepare import PreparedSuite
from stillgood.engine.sampling import Order, Sampler
from stillgood.engine.suite_trial import SuiteTrial
from stillgood.text.json_text import unpacked
from stillgood.tools.coverage.instructions import Instructions
from stillgood.tools.coverage.requests import SentInstructions
from stillgood.tools.coverage.survey import Survey, instructions_of, without_instruction
from stillgood.tools.draft.documents import Documents
from stillgood.tools.draft.form import Form
from stillgood.tools.draft.plan import MOST_BY_DEFAULT
from stillgood.tools.draft.proposals import Proposals, Proposer
from stillgood.tools.draft.questions import Question
from stillgood.tools.draft.sources import Sources
from stillgood.tools.draft.temptations import Temptation
from stillgood.tools.draft.topics import Topic
from stillgood.tools.experiments import draw_all, why_stopped

_ANSWERS_TO_SEE = 3


class Drafted(Struct):
    """All that `draft` found. Coverage counts protected instructions, and is None where it is not known."""

    proposals: Proposals
    instructions: int = 0
    before: int | None = None
    after: int | None = None
    unprotected: list[str] = []
    failing: list[str] = []
    """The kept cases that failed on the samples that the next run will replay."""
    stopped: str = ""
    """Why it did not finish, if it did not."""

    def for_reports(self, file: str) -> Draft:
        found = self.proposals
        kept, failing = ([each.as_proposal() for each in tried] for tried in (found.kept, found.failing))
        return Draft(file, found.total, kept, failing, self.before, self.stopped)


class Drafting:
    """Call `propose`, save what was kept, and then call `conclude`."""

    def __init__(self, form: Form, session: Session) -> None:
        self._form, self._session = form, session
        self._sampler = Sampler(session, form.suite)
        self._proposer = Proposer(form, self._sampler)
        self._stand_ins = form.stand_ins()
        self._instructions: Instructions | SentInstructions | None = None
        self.result = Drafted(self._proposer.found)

    async def propose(self, count: int | None, documents: Documents | None) -> None:
        suite = self._form.suite
        seen = await self._first_answers()
        if self._note_stop():
            return
        # Questions can be written for a target whose instructions cannot be seen.
        if not documents or suite.target.variant or any(case.samples[0].model_calls for case in seen):
            self._instructions = instructions_of(self._stand_ins, seen, "draft")
            self.result.instructions = self._instructions.count
            self.result.before = await self._survey(self._stand_ins) if suite.cases else 0
        if self._note_stop():
            return
        answers = [case.samples[0].output for case in seen[:_ANSWERS_TO_SEE]]
        topics = self._questions(documents, answers) if documents else self._temptations(answers)
        if topics:
            await self._proposer.propose(topics, count or min(len(topics), MOST_BY_DEFAULT))
        self._note_failure(self.result.proposals)

    async def conclude(self) -> Run:
        """A run of the suite with its new cases, and its coverage."""
        suite, result = self._form.suite, self.result
        new = [self._form.case_of(each.entry) for each in result.proposals.kept]
        cases = [*suite.cases, *new]
        result.after = None if result.proposals.kept else result.before
        results = []
        if cases and not self._session.dispatcher.stopped and not self._sampler.wallet.ran_out:
            trial = SuiteTrial(PreparedSuite(structs.replace(suite, cases=cases), Options()))
            await trial.draw(self._session)
            results = [trial.result()]
            failed = {case.id for case in results[0].cases if case.status == "fail"}
            result.failing = [case.id for case in new if case.id in failed]
            if self._instructions:
                if result.proposals.kept:
                    result.after = await self._survey(trial.prepared)
                results[0].coverage = Coverage(self._instructions.passages, result.after is None)
        if self._instructions and result.after is not None:
            result.unprotected = [self._instructions.text(number) for number in self._unprotected()]
        self._note_stop()
        return self._session.as_run(results)

    async def _first_answers(self) -> list[CaseResult]:
        """They show an application's instructions, and where its answers name their sources."""
        target, cases = self._stand_ins.target, self._stand_ins.cases
        if target.variant:
            return []
        cases = cases if target.tapping else cases[:_ANSWERS_TO_SEE]
        samples = await draw_all(self._sampler, [Order(target, case, Stream.RUNS) for case in cases])
        if all(sample.error for sample in samples) and not self._note_stop():
            hint = "" if self._form.suite.cases else " If it needs a certain kind of input, add one case."
            why = why_stopped(self._sampler, samples).rstrip(".")
            raise SuiteError(f"the application gave no answer: {why}.{hint}", self._stand_ins.where)
        pairs = zip(cases, samples, strict=True)
        return [CaseResult(each.case.id, "pass", [sample], each.case.vars) for each, sample in pairs]

    def _temptations(self, answers: Sequence[str]) -> list[Topic]:
        instructions, target = self._instructions, self._form.suite.target
        assert instructions
        sent = (instructions.text(number) for number in range(instructions.count))
        prompt = "\n".join(target.variant.prompt.texts.values() if target.variant else sent)
        shapes = (answer for answer in answers if unpacked(answer) is not answer)
        shape = next(shapes, "" if "json" in prompt.lower() else None)
        return [
            Temptation(
                self._form,
                instructions.text(number),
                without_instruction(self._stand_ins, instructions, number),
                prompt,
                shape,
            )
            for number in self._unprotected()
        ]

    def _questions(self, documents: Documents, answers: Sequence[str]) -> list[Topic]:
        sources = Sources(self._form.suite, documents, answers)
        return [Question(self._form, documents, sources, file, text) for file, text in documents.passages]

    def _unprotected(self) -> list[int]:
        passages = self._instructions.passages if self._instructions else []
        unguarded = (one.instruction for one in passages if one.state != "protected")
        return sorted({number for number in unguarded if number is not None})

    async def _survey(self, suite: PreparedSuite) -> int | None:
        """How many instructions are protected. More cases cannot undo that, so none is tested twice."""
        assert self._instructions
        survey = Survey(suite, self._instructions, self._sampler)
        await self._session.together([survey.test(number) for number in self._unprotected()])
        if survey.cut_short:
            self.result.stopped = self.result.stopped or why_stopped(self._sampler, survey.errors)
            return None
        return self._instructions.count - len(self._unprotected())

    def _note_failure(self, proposals: Proposals) -> None:
        tried = proposals.tried
        if self._note_stop():
            return
        if proposals.unanswered:
            self.result.stopped = f"the writer gave no reply: {proposals.unanswered}"
        elif tried and all(each.proof == "unjudged" for each in tried):
            self.result.stopped = why_stopped(self._sampler, [each.telling for each in tried if each.telling])

    def _note_stop(self) -> str:
        """Puts in the result, and returns, why nothing more can be sent. Empty while calls can be."""
        if why := self._sampler.wallet.ran_out or self._session.dispatcher.stopped:
            self.result.stopped = why
        return why
