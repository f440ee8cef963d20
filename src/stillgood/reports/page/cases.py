"""Each case as the page's script reads it."""

from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any

from stillgood.core import limits
from stillgood.core.chat import Message, ModelCall, Usage
from stillgood.core.run import CaseResult, Run, Sample
from stillgood.core.verdict import Verdict
from stillgood.reports import summary
from stillgood.reports.excerpts import UniqueNames, excerpt, is_cut, masked_version, masks_in
from stillgood.reports.page import room
from stillgood.reports.transcripts import Exchange, Turn, exchanges, turns_of
from stillgood.reports.version_diff import calls_version, version_diff
from stillgood.text.strings import as_text, counted, dollars, fingerprint

_NAME_CHARS = 200


def _filled(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}


def _spent(usage: Usage | None, usd: float | None) -> list[str]:
    return ([counted(usage.total, "token")] if usage else []) + ([dollars(usd)] if usd else [])


def message_view(message: Message, text: Callable[[str], str], name: Callable[[str], str]) -> dict[str, Any]:
    """`text` and `name` make a text and a name fit to show."""
    return _filled(
        role=message.role,
        text=text(message.content),
        reasoning=text(message.reasoning),
        calls=[text(summary.call_text(call)) for call in message.calls],
        tool=message.answers and name(message.answers.name),
        failed=message.is_error,
        images=len(message.images),
        step=message.chain_step and name(message.chain_step),
        simulated=message.simulated,
    )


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
        self._even_room = room.even_room(run)
        self._shares = 1
        self._is_cut = False

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for number, suite in enumerate(self._run.suites):
            ids = UniqueNames()
            differing = set(suite.comparison.differing if suite.comparison else ())
            for place, case in enumerate(suite.cases):
                self._shares = room.shares_of(case)
                if not place:  # It brings in the messages that all share.
                    self._shares = room.MOST_CHARS
                self._is_cut = False
                view = self._case(case) | _filled(differs=case.id in differing, isCut=self._is_cut)
                yield view | {"suite": number, "id": ids.take(self._name(case.id))}

    @cached_property
    def _room(self) -> int:
        return room.room_for(_Lengths(self._run).of_every_text())

    def _text(self, text: str, key: str = "") -> str:
        if not text:
            return text
        most = min(self._even_room * self._shares, room.MOST_CHARS)
        if most < room.MOST_CHARS and is_cut(text, most):  # Only now is it worth measuring the whole run.
            most = min(max(self._room, self._even_room) * self._shares, room.MOST_CHARS)
        self._is_cut |= is_cut(text, most)
        return excerpt(text, most, key, masked=self._masked)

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
            samples=[self._sample(sample, case) for sample in case.samples],
            telling=next((place for place, each in enumerate(case.samples) if each is problem.sample), 0),
        )
        if problem.verdict.outcome != "pass":
            view["why"] = self._verdict_place(problem.verdict)
        if case.expected is not None:
            view["expected"] = self._text(as_text(case.expected))
        if (before := case.answer_before) is not None:
            view["before"] = self._text(before)
            view["beforeIsCut"] = len(before) > limits.BASELINE_ANSWER_CHARS and before.endswith("…")
        return view

    def _sample(self, sample: Sample, case: CaseResult) -> dict[str, Any]:
        facts = _spent(sample.usage, sample.usd)
        if sample.seconds is not None:
            facts.append(summary.duration(sample.seconds))
        facts += ["cached"] * sample.cached + ["follow-up"] * sample.follow_up
        view = _filled(
            outcome=sample.outcome,
            answer=self._text(sample.output),
            error=self._text(sample.error),
            reasoning=self._text(sample.reasoning),
            calls=[self._text(summary.call_text(call)) for call in sample.calls],
            checks=[self._verdict_place(verdict) for verdict in sample.checks],
            facts=" · ".join(facts),
            followUp=sample.follow_up,
        )
        if case.answer_before and not self._masked:
            view["masks"] = masks_in(view.get("answer", ""), case.answer_before)
        if sample.transcript:
            view["turns"] = list(map(self._turn, turns_of(sample)))
        if sample.model_calls:
            view["modelCalls"] = self._model_calls(sample)
        if sample.model_calls and case.model_calls_before:
            view["sentDiff"] = self._sent_diff(case.model_calls_before, sample.model_calls)
        return view

    def _model_calls(self, sample: Sample) -> list[dict[str, Any]]:
        """They are the transcript where the sample has none of its own, and so carry its marks."""
        marked = None if sample.transcript else iter(turns_of(sample))
        views = []
        for each in exchanges(sample):
            turns = (
                islice(marked, len(each.messages))
                if marked and each.is_answered
                else map(Turn, each.messages)
            )
            views.append(self._exchange(each) | {"turns": list(map(self._turn, turns))})
        return views

    def _exchange(self, exchange: Exchange) -> dict[str, Any]:
        call = exchange.call
        facts = [*_spent(call.usage, call.usd), *["cached"] * call.cached, self._name(call.end_detail)]
        view = _filled(
            model=self._name(call.model),
            facts=" · ".join(filter(None, facts)),
            continues=exchange.repeated,
            error=self._text(call.error),
        )
        if call.settings:
            view["settings"] = self._message_place(Message("system", as_text(call.settings)))
        return view

    def _sent_diff(self, *sides: tuple[ModelCall, ...]) -> list[tuple[str, str]]:
        versions = map(calls_version, sides)
        lines = version_diff(*map(masked_version, versions) if self._masked else versions)
        return [(mark, self._text(text)) for mark, text in lines]

    def _turn(self, turn: Turn) -> dict[str, Any]:
        checks = [self._verdict_place(verdict) for verdict in turn.failures]
        return self._message(turn.message) | _filled(numbers=turn.numbers, checks=checks, wrong=turn.is_wrong)

    def _message(self, message: Message) -> dict[str, Any]:
        return message_view(message, self._text, self._name)

    def _message_place(self, message: Message) -> int:
        is_short = len(message.content) < _NAME_CHARS and not (
            message.calls or message.images or message.answers
        )
        key = message.role, message.content if is_short else fingerprint(message)
        if (place := self._message_places.setdefault(key, len(self.messages))) == len(self.messages):
            self.messages.append(self._message(message))
        return place

    def _verdict_place(self, verdict: Verdict) -> int:
        if (place := self._verdict_places.setdefault(verdict, len(self.verdicts))) == len(self.verdicts):
            self.verdicts.append(self._verdict(verdict))
        return place

    def _verdict(self, verdict: Verdict) -> dict[str, Any]:
        view: dict[str, Any] = {
            "name": self._name(verdict.name),
            "outcome": verdict.outcome,
            "reason": self._text(verdict.reason),
            "score": verdict.score,
            "critical": verdict.critical,
            "label": verdict.label and self._name(verdict.label),
        }
        if verdict.paths:
            view["paths"] = list(map(self._name, verdict.paths))
        if expected := verdict.expected:
            view["expected"] = self._text(expected.text, expected.part)
            view["found"] = expected.found and self._text(expected.found, expected.part)
            view |= _filled(part=self._name(expected.part), ofCalls=isinstance(verdict.call, int))
        return view


class _Lengths(CaseViews):
    """Goes through a run as for the page, but only measures its texts."""

    def __init__(self, run: Run) -> None:
        super().__init__(run, masked=False)
        self._name = lru_cache(maxsize=1024)(str)
        self._lengths: list[tuple[int, int]] = []

    def of_every_text(self) -> list[tuple[int, int]]:
        for _ in self:
            pass
        return self._lengths

    def _text(self, text: str, key: str = "") -> str:
        if text:
            self._lengths.append((len(text), self._shares))
        return ""
