"""The check that an answer is as it was."""

from collections.abc import Awaitable, Iterator
from itertools import islice
from typing import Any, Literal

from msgspec import structs

from stillgood.checks.answer import Answer
from stillgood.checks.base import Finding, Setup
from stillgood.checks.builtin.meaning.comparing import Comparing, said, tidy
from stillgood.checks.builtin.meaning.means import Means
from stillgood.checks.builtin.meaning.similar import Similar
from stillgood.checks.builtin.meaning.word_diff import Piece, data_changes, marked, text_changes
from stillgood.checks.parts import json_path, parts_of
from stillgood.core.case import Case
from stillgood.core.errors import SuiteError
from stillgood.core.model_spec import ModelSpec
from stillgood.store.files import shown
from stillgood.text.json_text import same_data, unpacked
from stillgood.text.privacy import keys, mask_data
from stillgood.text.search import fold

__all__ = ["Golden"]

_CHANGES_SHOWN = 4


class Golden(Comparing):
    """The answer matches the case's file in this folder.

    Each file in `folder` holds one whole answer and is named by its case's id. A missing file fails;
    `stillgood run --update` writes it. Text is compared without its line endings and trailing spaces, and
    JSON as data, less the paths in `ignore`. `at` and `section` pick the same part from both. `by` may
    instead be `text`, `json` (wherever it lies in the answer), `similarity`, `meaning` or `judge`; `min` and
    `model` are then those of `similar` or `means`. `ignore_case` lets capitals differ.

        - golden: expected
        - golden: expected
          ignore: [$.id]
        - golden: expected
          section: Summary
          by: similarity
    """

    key = "golden"
    verbatim = ("folder", "ignore")
    uses_stored_answer = True

    folder: str
    by: Literal["text", "json", "similarity", "meaning", "judge"] | None = None
    ignore: list[str] | str = []
    min: float | None = None
    model: str | ModelSpec | None = None
    ignore_case: bool = False

    @property
    def judge_calls(self) -> int:
        return 2 if self.by == "judge" else 0

    @property
    def golden_folder(self) -> str:
        return str(self.folder)

    def prepare(self, setup: Setup) -> None:
        if self.negate:
            raise SuiteError("an answer that need only differ from its golden tests nothing. Remove `not_`.")
        if (self.min is not None or self.model) and self.by not in ("similarity", "meaning"):
            raise SuiteError("`min` and `model` need `by: similarity` or `by: meaning`.")
        paths = [self.ignore] if isinstance(self.ignore, str) else self.ignore
        if paths and (self.by not in (None, "json") or self.section):
            raise SuiteError(
                "`ignore` is for JSON that is compared as data. Remove it, or `by` or `section`."
            )
        if any(path.strip() in ("$", "$.*", "$..*", "$[*]") for path in paths):
            raise SuiteError("`ignore` leaves nothing to compare. Name single fields, like $.id.")
        self._setup, self._ignored = setup, [json_path(path) for path in paths]
        self._measure = self._measuring_check()
        if self._measure:
            self._measure.prepare(setup)

    def admit(self, case: Case) -> None:
        self._claim(self._setup, case)

    def identity(self, setup: Setup, case: Case) -> Any:
        measure = self._measuring_check()
        return [self._golden_digest(setup, case), measure and measure.identity(setup, case)]

    def test(self, answer: Answer) -> Finding | Awaitable[Finding]:
        path, golden = self._golden(self._setup, answer.case)
        file = shown(path)
        old, new = self._sides(answer, file, golden)
        if same_data(old, new, lambda text: fold(text, self.ignore_case)):
            return Finding(True, score=1.0 if self.by in ("similarity", "meaning") else None)
        if self._measure is None:
            return _differs(Finding(False), file, old, new)
        return self._measured(self._measure, answer, file, old, new)

    async def _measured(
        self, measure: Similar | Means, answer: Answer, file: str, old: str, new: str
    ) -> Finding:
        found = await measure.compare(answer, new, old)
        return found if found.holds else _differs(found, file, old, new)

    def _measuring_check(self) -> Similar | Means | None:
        bar = {} if self.min is None else {"min": self.min}
        if self.by == "similarity":
            return structs.replace(Similar("the golden", model=self.model), **bar)
        if self.by == "meaning":
            return structs.replace(Means("the golden", model=self.model), **bar)
        return Means("the golden", by="judge") if self.by == "judge" else None

    def _sides(self, answer: Answer, file: str, golden: str) -> tuple[Any, Any]:
        """What is compared of the golden and of the answer: two texts, or two JSON values."""
        # No golden holds a key.
        sides = [("the answer", keys.hide(said(answer.output))), (file, keys.hide(golden))]
        is_data = self.by is None and (
            self.at or self._ignored or (not self.section and all(is_json(text) for _, text in sides))
        )
        new, old = (
            self._data(answer.text_part(*side))
            if is_data or self.by == "json"
            else self._picked(answer, *side)
            for side in sides
        )
        return old, new

    def _data(self, whole: Answer) -> Any:
        for path in self._ignored:
            path.blank(whole.json)
        values = [part.json for part in parts_of(self, whole)]
        return values[0] if len(values) == 1 else values


def is_json(text: str) -> bool:
    """Whether `text` is a JSON object or array from end to end."""
    return unpacked(text) is not text


def changes(old: Any, new: Any, *, context: int, width: int) -> Iterator[list[Piece]]:
    if isinstance(old, str) and isinstance(new, str) and tidy(old) != tidy(new):
        return text_changes(old, new, context=context, width=width)
    return data_changes(old, new, context=context, width=width)


def _differs(found: Finding, file: str, old: Any, new: Any) -> Finding:
    # Masked first: once a diff has cut a phone number in two, no report could recognise it.
    first = islice(changes(mask_data(old), mask_data(new), context=5, width=120), _CHANGES_SHOWN + 1)
    lines = ["".join(map(marked, pieces)) for pieces in first]
    lines[_CHANGES_SHOWN:] = ["and more"] * len(lines[_CHANGES_SHOWN:])
    lead = f"differs from {file}" + (f" ({found.reason})" if found.reason else "")
    if not lines:
        return Finding(False, f"{lead} in personal data or a secret", found.score)
    return Finding(False, f"{lead}:" + ("\n" if len(lines) > 1 else " ") + "\n".join(lines), found.score)
