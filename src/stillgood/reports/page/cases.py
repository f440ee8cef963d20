"""Each case as the page's script reads it. The more text a run has, the sooner each text is cut."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from stillgood.core.chat import Message
from stillgood.core.run import CaseResult, Run, Sample
from stillgood.core.verdict import Verdict
from stillgood.reports import summary
from stillgood.reports.excerpts import UniqueNames, excerpt
from stillgood.reports.transcripts import transcript_of, wrong_turn
from stillgood.text.strings import as_text, counted, dollars, fingerprint

_PAGE_CHARS = 40_000_000
_LEAST_CHARS, _MOST_CHARS = 100, 50_000
_NAME_CHARS = 200
_TROUBLE_SHARE = 5
"""A case that did not pass gets this many times the room of one that did."""


def _share(case: CaseResult) -> int:
    return 1 if case.status == "pass" else _TROUBLE_SHARE


def _texts_in(case: CaseResult) -> int:
    return (
        2 + len(case.vars) + sum(1 + bool(each.reasoning) + len(transcript_of(each)) for each in case.samples)
    )


def _filled(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}


class CaseViews:
    """A run's cases as JSON data. Verdicts and messages repeat, so cases point into lists of them."""

    def __init__(self, run: Run, *, masked: bool) -> None:
        self.verdicts: list[dict[str, Any]] = []
        self.messages: list[dict[str, Any]] = []
        self._run = run
        self._masked = masked
        self._verdict_places: dict[Verdict, int] = {}
        self._message_places: dict[tuple[str, str], int] = {}
        self._name = lru_cache(maxsize=1024)(lambda text: excerpt(text, _NAME_CHARS, masked=masked))
        self._most = _MOST_CHARS

    def __iter__(self) -> Iterator[dict[str, Any]]:
        shares = sum(_share(case) * _texts_in(case) for suite in self._run.suites for case in suite.cases)
        for number, suite in enumerate(self._run.suites):
            ids = UniqueNames()
            differing = set(suite.comparison.differing if suite.comparison else ())
            for place, case in enumerate(suite.cases):
                room = max(_LEAST_CHARS, min(_MOST_CHARS, _PAGE_CHARS * _share(case) // shares))
                # The first case brings in the messages that all share.
                self._most = room if place else _MOST_CHARS
                view = self._case(case) | _filled(differs=case.id in differing)
                yield view | {"suite": number, "id": ids.take(self._name(case.id))}

    def _text(self, text: str, key: str = "") -> str:
        return text and excerpt(text, self._most, key, masked=self._masked)

    def _case(self, case: CaseResult) -> dict[str, Any]:
        problem = summary.telling_problem(case)
        inputs = summary.input_parts(case, problem.sample)
        view = _filled(
            status=case.status,
            tags=[self._name(tag) for tag in case.tags],
            where=case.where and self._name(case.where.file) + f":{case.where.line}" * bool(case.where.line),
            new=case.new,
            replayed=case.replayed,
            counts=[self._name(count) for count in summary.change_counts(case)],
            inputs=[(self._name(name), self._text(text, name)) for name, text in inputs.items()],
            prompt=[self._message_place(message) for message in case.prompt],
            samples=[self._sample(sample) for sample in case.samples],
            telling=next((place for place, each in enumerate(case.samples) if each is problem.sample), 0),
        )
        if problem.verdict.outcome != "pass":
            view["why"] = self._verdict_place(problem.verdict)
        if case.expected is not None:
            view["expected"] = self._text(as_text(case.expected))
        if case.answer_before is not None:
            view["before"] = self._text(case.answer_before)
        return view

    def _sample(self, sample: Sample) -> dict[str, Any]:
        facts = []
        if sample.usage:
            facts.append(counted(sample.usage.total, "token"))
        if sample.usd:
            facts.append(dollars(sample.usd))
        if sample.seconds is not None:
            facts.append(summary.duration(sample.seconds))
        facts += ["cached"] * sample.cached + ["follow-up"] * sample.follow_up
        turns = [self._message(message) for message in transcript_of(sample)]
        if turns and (wrong := wrong_turn(sample)) is not None and wrong < len(turns):
            turns[wrong]["wrong"] = True
        return _filled(
            outcome=sample.outcome,
            answer=self._text(sample.output),
            error=self._text(sample.error),
            reasoning=self._text(sample.reasoning),
            calls=[self._text(summary.call_text(call)) for call in sample.calls],
            checks=[self._verdict_place(verdict) for verdict in sample.checks],
            facts=" · ".join(facts),
            followUp=sample.follow_up,
            turns=turns,
        )

    def _message(self, message: Message) -> dict[str, Any]:
        return _filled(
            role=message.role,
            text=self._text(message.content),
            reasoning=self._text(message.reasoning),
            calls=[self._text(summary.call_text(call)) for call in message.calls],
            tool=message.answers and self._name(message.answers.name),
            failed=message.is_error,
            images=len(message.images),
        )

    def _message_place(self, message: Message) -> int:
        text = message.content
        key = message.role, text if len(text) < _NAME_CHARS else fingerprint(text)
        if (place := self._message_places.setdefault(key, len(self.messages))) == len(self.messages):
            self.messages.append(self._message(message))
        return place

    def _verdict_place(self, verdict: Verdict) -> int:
        if (place := self._verdict_places.setdefault(verdict, len(self.verdicts))) == len(self.verdicts):
            self.verdicts.append(
                {
                    "name": self._name(verdict.name),
                    "outcome": verdict.outcome,
                    "reason": self._text(verdict.reason),
                    "score": verdict.score,
                    "critical": verdict.critical,
                    "label": verdict.label and self._name(verdict.label),
                }
            )
        return place
