"""The actions of the Label view. No reply has a verdict on an answer that lacks a label."""

from collections import Counter
from functools import partial
from typing import Any

from msgspec import Struct

from stillgood.approvals.changed import result_of
from stillgood.core.chat import PDF, Message
from stillgood.core.errors import SuiteError
from stillgood.core.run import Sample
from stillgood.reports.page.cases import message_view
from stillgood.reports.page.markdown import markdown_tree
from stillgood.reports.summary import input_parts
from stillgood.reports.terminal.calibrate_view import figure_rows
from stillgood.reports.transcripts import turns_of
from stillgood.store.files import shown
from stillgood.targets.attachments import read_attachment
from stillgood.text.strings import as_text, shorten
from stillgood.tools.calibrate.labelling import Agreement, Labelling, Opinion, Order
from stillgood.tools.calibrate.labels import Judged, Label
from stillgood.tools.calibrate.sampling import RunAnswer
from stillgood.tools.cases.rejects import add_reject, has_reject
from stillgood.web.review import Review, displayed

_AHEAD = 6
"""Answers that the page holds ready, so that the next one needs no request."""
_MOST_LISTED = 100
_LATEST = 20

View = dict[str, Any]


class OfSuite(Struct, kw_only=True):
    suite: str


class OfQueue(OfSuite, kw_only=True):
    order: Order


class OfAnswer(OfSuite, kw_only=True):
    id: str


class NewLabel(OfQueue, kw_only=True):
    id: str
    opinion: Opinion | None
    replacing: str | None


class LabelActions:
    def __init__(self, review: Review) -> None:
        self._review = review
        self._suites: dict[str, Labelling] = {}

    def open(self) -> list[View]:
        """Take up the review's run. Returns the suites that it has answers of."""
        review = self._review
        found = ((suite, result_of(suite, review.run, review.state)) for suite in review.suites)
        self._suites = {
            suite.suite.name: Labelling(suite, result, review.run, review.state)
            for suite, result in found
            if result and suite.cases
        }
        return [
            {"name": name, "file": shown(each.file.path), "isWhole": each.is_whole}
            for name, each in self._suites.items()
        ]

    def queue(self, request: OfQueue) -> View:
        labelling = self._of(request)
        waiting, labels = labelling.waiting(request.order), labelling.file.read()
        drawn = {"isDrawn": request.order == "random"}
        ahead = [_answer(labelling, each, labels.get(each.id)) | drawn for each in waiting[:_AHEAD]]
        total = len(labelling.orders[request.order])
        return {"answers": ahead, "done": total - len(waiting), "total": total}

    def label(self, request: NewLabel) -> View:
        self._of(request).give(request.id, request.opinion, replacing=request.replacing)
        answer = self.answer(OfAnswer(suite=request.suite, id=request.id))
        return {"answer": answer, "queue": self.queue(request)}

    def answer(self, request: OfAnswer) -> View | None:
        """With its verdicts, if it is labelled."""
        labelling = self._of(request)
        label, found = labelling.find(request.id)
        if not found:
            return None
        view = _answer(labelling, found, label)
        if label and label.label != "skip":
            view["verdicts"] = _verdicts(labelling, label, found.sample)
            view["isReject"] = has_reject(labelling.suite, found.case.id, found.sample.output)
        return view

    def images(self, request: OfAnswer) -> list[str]:
        """Those that were sent with the answer's case, as `data:` addresses. A run keeps none."""
        labelling = self._of(request)
        found, folder = labelling.answers.get(request.id), labelling.suite.suite.folder
        files = (
            [read_attachment(each, folder) for each in labelling.cases[found.case.id].images] if found else []
        )
        return [f"data:{each.media_type};base64,{each.base64}" for each in files if each.media_type != PDF]

    def agreement(self, request: OfSuite) -> View:
        labelling = self._of(request)
        agreements, notes = labelling.agreements()
        labels = sorted(labelling.file.read().values(), key=lambda label: label.at, reverse=True)
        return {
            "counts": Counter(label.label for label in labels),
            "judges": [_judge(each) for each in agreements],
            "notes": notes,
            "latest": [_row(label) for label in labels[:_LATEST]],
        }

    def add_reject(self, request: OfAnswer) -> str:
        """Returns the file that has it."""
        labelling = self._of(request)
        label, found = labelling.find(request.id)
        if not (found and label and label.label == "fail"):
            raise SuiteError("only an answer that is labelled fail can go in `rejects`.")
        if label.masked and request.id not in labelling.answers:
            raise SuiteError("only a masked copy of this answer is left. Add it to `rejects` by hand.")
        reload = partial(self._review.reloaded, request.suite)
        labelling.suite = add_reject(reload, found.case.id, found.sample, label.note)
        return str(labelling.suite.where)

    def _of(self, request: OfSuite) -> Labelling:
        if request.suite not in self._suites:
            raise SuiteError("this suite is not in the last run. Reload the page.")
        return self._suites[request.suite]


def _answer(labelling: Labelling, answer: RunAnswer, label: Label | None) -> View:
    case, sample = answer.case, answer.sample
    inputs = input_parts(case, sample)
    return {
        "id": answer.id,
        "case": displayed(case.id),
        "inputs": [(displayed(name), displayed(text, name)) for name, text in inputs.items()],
        "expected": None if case.expected is None else displayed(as_text(case.expected)),
        "hasImages": case.id in labelling.cases and bool(labelling.cases[case.id].images),
        "prompt": [_turn(message) for message in case.prompt],
        "turns": [_turn(message) for message in sample.transcript],
        "modelCalls": [] if sample.transcript else [_turn(turn.message) for turn in turns_of(sample)],
        "answer": _turn(sample.as_output().as_message()),
        "label": label and {"label": label.label, "random": label.random, "note": label.note, "at": label.at},
    }


def _turn(message: Message) -> View:
    view = message_view(message, displayed, displayed)
    return view | {"markdown": markdown_tree(view.get("text", "")) if message.role == "assistant" else None}


def _verdicts(labelling: Labelling, label: Label, sample: Sample) -> list[View]:
    """The judges', and then whatever else the run held against the answer."""
    names = labelling.judges
    judged = [(names[each.key], each) for each in labelling.verdicts_on(label) if each.key in names]
    others = [
        (each.name, Judged(each.key, each.outcome, reason=each.reason))
        for each in sample.problems
        if each.key not in names
    ]
    return [
        {
            "name": displayed(name),
            "outcome": each.outcome,
            "reason": displayed(each.reason),
            "score": each.score,
            "isJudge": each.key in names,
        }
        for name, each in (*judged, *others)
    ]


def _judge(agreement: Agreement) -> View:
    return {
        "name": displayed(agreement.name),
        "figures": figure_rows(agreement.figures) if agreement.figures else [],
        "disagreeing": len(agreement.disagreements),
        "disagreements": [_row(label) for label, _ in agreement.disagreements[:_MOST_LISTED]],
    }


def _row(label: Label) -> View:
    gist = shorten(label.note or label.output or "")
    return {
        "id": label.id,
        "case": displayed(label.case),
        "label": label.label,
        "random": label.random,
        "gist": displayed(gist),
    }
