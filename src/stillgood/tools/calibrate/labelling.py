"""Labelling one suite's answers: which come next, what is kept of each, and how the judges compare."""

from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Literal

from msgspec import Struct, structs

from stillgood.checks.builtin.meaning.judge import Judge
from stillgood.checks.context import sent_by_application
from stillgood.core.chat import Message
from stillgood.core.errors import SuiteError
from stillgood.core.run import CaseResult, Run, Sample, SuiteResult
from stillgood.engine.prepare import PreparedSuite
from stillgood.store.baseline import entry_name
from stillgood.text.privacy import mask, mask_data
from stillgood.text.strings import counted
from stillgood.tools.calibrate.agreement import Calibration, Graded, of_graded
from stillgood.tools.calibrate.labels import (
    FORMAT,
    Grade,
    Judged,
    Label,
    LabelsFile,
    UndoneLabels,
    labels_path,
)
from stillgood.tools.calibrate.reviewed import asked_of, caveats, graded, judge_names
from stillgood.tools.calibrate.sampling import RunAnswer, answers_of, at_random, doubtful_first
from stillgood.tools.calibrate.verdicts import judges_alone, judges_of

Order = Literal["random", "doubtful"]


class Opinion(Struct):
    """What a person says of an answer."""

    label: Grade
    random: bool
    note: str = ""


class Agreement(Struct):
    """One judge beside the labels."""

    name: str
    figures: Calibration | None
    """From the random sample alone."""
    disagreements: list[tuple[Label, Graded]]
    """From all the labels, the latest first."""


class Labelling:
    """The answers that a run got for one suite, and that suite's labels."""

    def __init__(self, suite: PreparedSuite, result: SuiteResult, run: Run, state: Path) -> None:
        self.suite = suite
        self.file = LabelsFile(labels_path(suite.suite))
        self._undone = UndoneLabels(state, suite.suite)
        self.judges = judge_names(suite)
        self.cases = {each.case.id: each.case for each in suite.cases}
        self.answers = answers_of(case for case in result.cases if case.id in self.cases)
        self.is_whole = not (suite.partial or (run.partial and len(result.cases) < len(suite.all_cases)))
        """False where someone chose the cases, so that no sample of them is a random one of the suite."""

    @cached_property
    def orders(self) -> dict[Order, list[RunAnswer]]:
        bound = (one for each in self.suite.cases for one in each.checks.bound)
        bars = {one.key: one.check.min for one in bound if judges_alone(one.check)}
        answers = self.answers.values()
        return {
            "random": at_random(answers),
            "doubtful": doubtful_first(answers, dict.fromkeys(self.judges) | bars),
        }

    def waiting(self, order: Order) -> list[RunAnswer]:
        """Those still to be labelled, with the skipped ones last.

        An answer that was labelled as doubtful keeps its place in the random order, which would otherwise
        lack just the hard ones.
        """
        labels, needs_random = self.file.read(), order == "random" and self.is_whole
        fresh, skipped = [], []
        for answer in self.orders[order]:
            if (label := labels.get(answer.id)) is None or (needs_random and not label.random):
                fresh.append(answer)
            elif label.label == "skip":
                skipped.append(answer)
        return fresh + sorted(skipped, key=lambda answer: labels[answer.id].at)

    def find(self, answer_id: str) -> tuple[Label | None, RunAnswer | None]:
        """Its label, and the answer itself. One from an earlier run is given as its label keeps it."""
        label, answer = self.file.read().get(answer_id), self.answers.get(answer_id)
        if label and not answer:
            sample = Sample(label.output or "", [], 0, calls=label.calls, transcript=label.transcript)
            answer = RunAnswer(
                label.id, CaseResult(label.case, "pass", [], label.vars, label.expected), sample, 0
            )
        return label, answer

    def give(self, answer_id: str, opinion: Opinion | None, *, replacing: str | None) -> Label | None:
        """Label an answer, or with no `opinion` take its label away. See `LabelsFile.put` for `replacing`."""
        label, old = None, self.file.read().get(answer_id)
        blind = old and (old.blind or old.label)
        if blind in (None, "skip"):
            blind = self._undone.read().get(answer_id)
        if opinion:
            if not (kept := self._new_label(answer_id) or old):
                raise SuiteError("this answer is not in the last run. Reload the page.")
            label = structs.replace(
                kept,
                label=opinion.label,
                blind=None if blind == opinion.label else blind,
                random=opinion.random and (self.is_whole or bool(old and old.random)),
                note=mask(opinion.note.strip()),
                at=datetime.now(UTC).isoformat(timespec="microseconds"),
            )
        if not self.file.put(answer_id, label, replacing=replacing):
            raise SuiteError("this answer was labelled elsewhere meanwhile, and that label was kept.")
        if blind and not label:
            self._undone.add(answer_id, blind)
        return label

    def verdicts_on(self, label: Label) -> list[Judged]:
        """Those of this run, if it has the answer and today's judges gave them; or else the label's own."""
        answer = self.answers.get(label.id)
        return (self._judged(answer) if answer else []) or label.verdicts

    def agreements(self) -> tuple[list[Agreement], list[str]]:
        """Each judge's, and notes on what they leave out."""
        labels = sorted(self.file.read().values(), key=lambda label: label.at, reverse=True)
        pairs: dict[str, list[tuple[Label, Graded]]] = {name: [] for name in self.judges.values()}
        outdated = 0
        for label in (label for label in labels if label.label != "skip"):
            verdicts = self.verdicts_on(label)
            outdated += bool(verdicts) and all(verdict.key not in self.judges for verdict in verdicts)
            for name, item in graded(label, verdicts, self.judges):
                pairs[name].append((label, item))
        notes = caveats(labels)
        if outdated and pairs:
            notes.append(
                f"A judge has changed since {counted(outdated, 'label')}. `stillgood calibrate` asks it anew."
            )
        return [_agreement(name, its) for name, its in pairs.items()], notes

    def _judged(self, answer: RunAnswer) -> list[Judged]:
        verdicts = (each for each in answer.sample.checks if each.key in self.judges)
        return [Judged(each.key, each.outcome, each.score, each.reason) for each in verdicts]

    def _new_label(self, answer_id: str) -> Label | None:
        """All of a label but the opinion, masked as a baseline's answer is."""
        if not (answer := self.answers.get(answer_id)):
            return None
        case, sample, baseline = answer.case, answer.sample, self.suite.on_disk
        has_texts = not baseline or baseline.baseline.answers
        label = Label(
            format=FORMAT,
            id=answer_id,
            case=entry_name(case.id),
            label="skip",
            random=False,
            asked=asked_of(structs.replace(self.cases[case.id], vars=case.vars), self.suite),
            verdicts=[
                structs.replace(each, reason=mask(each.reason) if has_texts else "")
                for each in self._judged(answer)
            ],
            at="",
        )
        if has_texts:
            texts = {
                "output": sample.output,
                "calls": sample.calls,
                "transcript": _kept(sample.transcript),
                "vars": case.vars,
                "expected": case.expected,
                "tags": case.tags,
                "sent": _kept(self._sent(answer)),
            }
            masked = {name: mask_data(value) for name, value in texts.items()}
            label = structs.replace(label, **masked, masked=masked != texts)
        return label

    def _sent(self, answer: RunAnswer) -> list[Message]:
        """The prompt would swell every label, so it is kept only where a judge reads it."""
        checks = judges_of(self.suite.suite).values()
        if answer.case.vars and not any(isinstance(check, Judge) and check.reads_prompt for check in checks):
            return []
        output = structs.replace(answer.sample.as_output(), model_calls=answer.sample.model_calls)
        return sent_by_application(output) or answer.case.prompt


def _kept(messages: Iterable[Message]) -> tuple[Message, ...]:
    return tuple(structs.replace(each, images=(), reasoning="", raw=None) for each in messages)


def _agreement(name: str, pairs: list[tuple[Label, Graded]]) -> Agreement:
    sample = [item for label, item in pairs if label.counts]
    wrong = [(label, item) for label, item in pairs if item.passed != item.label]
    return Agreement(name, of_graded(name, sample, None) if sample else None, wrong)
