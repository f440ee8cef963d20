"""What a model may write in a case: a few checks that only read the answer, and inert text."""

import os
from pathlib import Path
from typing import Any

from stillgood.checks.builtin.meaning.judge_reply import closed
from stillgood.loading.cases.references import SCHEME
from stillgood.text.privacy import hide_data
from stillgood.text.strings import as_text
from stillgood.text.templates import is_template, texts_in

TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": TEXT, "minItems": 1, "maxItems": 10}
_BOUNDS = (["max"], ["min"], ["exactly"], ["min", "max"])
_AMOUNT = {"anyOf": [closed({name: {"type": "integer"} for name in bounds}) for bounds in _BOUNDS]}

PHRASE_CHECKS = ("contains", "contains_any", "not_contains", "starts_with", "ends_with", "one_of")
LIST_CHECKS = (*PHRASE_CHECKS, "keys", "headings")
_BARE_CHECKS = ("json", "refuses", "not_refuses", "no_pii", "grounded")
_VALUES = {
    **dict.fromkeys(LIST_CHECKS, _TEXTS),
    **dict.fromkeys(("words", "sentences", "bullets"), _AMOUNT),
    **dict.fromkeys(("matches", "not_matches"), TEXT),
}
_LONGEST_CASE = 10_000


class Dropped(Exception):
    """A proposal that is not worth a sample. The message says why, in words that can be counted."""


def check_schema(*, with_judge: bool) -> dict[str, Any]:
    """Every check that a model may write, with its only options. It guides the writer, and guards us."""
    values = _VALUES | ({"judge": TEXT} if with_judge else {})
    valued = [closed({key: value}) for key, value in values.items()]
    return {"anyOf": [*valued, {"type": "string", "enum": list(_BARE_CHECKS)}]}


def require_inert(written: Any, folder: Path) -> None:
    """Raise `Dropped` if a suite or an application might take any of this for more than text."""
    whole, texts = as_text(written), list(texts_in(written))
    if len(whole) > _LONGEST_CASE:
        raise Dropped("too long")
    if any(is_template(text) or "${" in text for text in texts):
        raise Dropped("holds a template")
    if SCHEME in whole.lower() or any(os.path.isfile(folder / text.strip()) for text in texts):  # noqa: PTH113
        raise Dropped("names a file")
    if hide_data(whole) != whole:
        raise Dropped("holds a key")
