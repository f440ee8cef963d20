"""The writer's proposals, and the trial of each."""

from collections import Counter, deque
from collections.abc import Sequence
from math import ceil

from msgspec import Struct, field

from stillgood.calls.streams import Stream
from stillgood.checks.base import Setup
from stillgood.checks.builtin.meaning.judging import open_judging
from stillgood.checks.plan import FINISHED
from stillgood.core.errors import NoVerdict
from stillgood.core.findings import Proposal
from stillgood.core.run import Sample
from stillgood.core.settings import Budget, Gate
from stillgood.core.verdict import Tally
from stillgood.engine.prepare import PreparedCase, PreparedSuite
from stillgood.engine.sampling import Order, Sampler
from stillgood.engine.trial import Job, Trial, TrialCase
from stillgood.gate import CaseEvidence, SuiteEvidence
from stillgood.gate.proof import MOST_SAMPLES, Proof, proof_draws, proof_of, tallies
from stillgood.text.privacy import hide_data
from stillgood.text.strings import as_text
from stillgood.tools.cases.case_file import WrittenCase
from stillgood.tools.draft.form import Form
from stillgood.tools.draft.safety import Dropped
from stillgood.tools.draft.topics import Topic, read_reply
from stillgood.tools.experiments import draw_all
from stillgood.tools.likeness import SeenTexts, Terms

TRIES = 4
"""Proposals for each case that is wanted."""
_AT_ONCE = 8


class Tried(Struct):
    """A proposal that was run."""

    title: str
    entry: WrittenCase
    proof: Proof
    with_it: Tally
    without_it: Tally
    telling: Sample | None
    """A sample that did not pass though it had the instruction, or one that could not be judged."""

    def as_proposal(self) -> Proposal:
        given = [
            *self.entry.get("vars", {}).values(),
            *(step.get("user") for step in self.entry.get("steps", ())),
        ]
        reason = self.telling.problems[0].reason if self.telling and self.proof != "proven" else ""
        text = "\n".join(map(as_text, filter(None, given)))
        return Proposal(self.title, self.entry["id"], text, self.with_it, self.without_it, reason)


class Proposals(Struct):
    """What became of all that the writer proposed."""

    tried: list[Tried] = []
    duplicates: int = 0
    unusable: Counter[str] = field(default_factory=Counter)
    """How many, by the reason."""
    unanswered: str = ""
    """Why the writer gave no reply, if it once did not."""

    @property
    def kept(self) -> list[Tried]:
        return [each for each in self.tried if each.proof == "proven"]

    @property
    def failing(self) -> list[Tried]:
        return [each for each in self.tried if each.proof == "fails_today"]

    @property
    def total(self) -> int:
        return len(self.tried) + self.duplicates + self.unusable.total()


class Proposer:
    """Asks the writer about topics in turn, and tries each proposal on fresh samples."""

    def __init__(self, form: Form, sampler: Sampler) -> None:
        self.found = Proposals()
        self._form, self._sampler = form, sampler
        self._writer = open_judging(Setup(form.suite.folder, form.suite.judge_model))
        known = [form.terms_of(case) for case in form.suite.cases]
        self._seen = SeenTexts(known)
        for words in known:
            self._seen.add(words)
        self._entries: list[WrittenCase] = []

    async def propose(self, topics: Sequence[Topic], wanted: int) -> None:
        """Until `wanted` cases are kept, spread over the topics, or the tries are used up."""
        share, tries = ceil(wanted / max(1, len(topics))), TRIES * wanted
        # Side by side, a budget that ran out would leave them all half tried.
        at_once = _AT_ONCE if self._form.suite.budget == Budget() else 1
        queue = deque(topics)
        while size := min(at_once, len(queue), tries, wanted - len(self.found.kept)):
            batch = [queue.popleft() for _ in range(size)]
            results = await self._sampler.session.each(batch, self._one)
            for topic, result in zip(batch, results, strict=True):
                if result:
                    self._record(topic, *result)
            if (
                self.found.unanswered
                or self._sampler.wallet.ran_out
                or self._sampler.session.dispatcher.stopped
            ):
                return
            queue += [each for each in batch if each.kept < share and each.tries < TRIES * share]
            tries -= size

    async def _one(self, topic: Topic) -> tuple[Tried, Terms] | None:
        # Each try has samples of its own, though its input may be that of an earlier one.
        index = Stream.DRAFT + topic.tries * MOST_SAMPLES
        request = hide_data(topic.request())
        topic.tries += 1
        try:
            reply = await self._writer.ask(self._sampler.caller(index), request, lambda output: output)
            entry = topic.entry(read_reply(reply))
            prepared = self._form.prepared(entry)
        except NoVerdict as error:
            self.found.unanswered = self.found.unanswered or str(error)
        except Dropped as why:
            self.found.unusable[str(why)] += 1
        else:
            words = self._form.terms_of(prepared.cases[0].case)
            if words not in self._seen and entry not in self._entries:
                self._entries.append(entry)
                return await self._try(topic, entry, prepared, index), words
            self.found.duplicates += 1
        return None

    async def _try(self, topic: Topic, entry: WrittenCase, prepared: PreparedSuite, index: int) -> Tried:
        (case,) = prepared.cases

        async def source(jobs: list[Job]) -> list[Sample]:
            targets = {"scheduled": prepared.target, "reference": topic.without or prepared.target}
            return await draw_all(
                self._sampler, [Order(targets[job.kind], case, job.sample_index) for job in jobs]
            )

        evidence = CaseEvidence(id=case.case.id, comparable=_own_keys(case), drawn=topic.without is not None)
        drawn = TrialCase(evidence, next_index=index, first_reference_index=index)
        await Trial([drawn], SuiteEvidence(gate=Gate(), cases=[]), proof_draws).run(source)
        proof = proof_of(evidence) or "unjudged"
        samples = [*drawn.samples, *drawn.reference_samples] if proof == "unjudged" else drawn.samples
        telling = next(
            (one for one in samples if one.outcome == ("error" if proof == "unjudged" else "fail")), None
        )
        return Tried(topic.title, entry, proof, *tallies(evidence), telling)

    def _record(self, topic: Topic, tried: Tried, words: Terms) -> None:
        """Two of one batch may be alike, and then the first is kept."""
        if tried.proof == "proven":
            if words in self._seen:
                self.found.duplicates += 1
                return
            self._seen.add(words)
            topic.kept += 1
        self.found.tried.append(tried)


def _own_keys(prepared: PreparedCase) -> frozenset[str]:
    """The checks that must fail without the instruction: the writer's, or else those that use `expected`."""
    written = {check.where for check in prepared.case.checks}
    return frozenset(one.key for one in prepared.checks.bound if one.check.where in written) or (
        prepared.keys - {FINISHED}
    )
