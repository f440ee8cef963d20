"""How a suite and its application name the documents, and where an answer has them."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any, TypeGuard

from stillgood.checks.builtin.retrieval import Retrieves
from stillgood.engine.suite import Suite
from stillgood.text.json_text import unpacked
from stillgood.text.strings import as_text
from stillgood.text.templates import leaves, texts_in
from stillgood.tools.draft.documents import Documents

_ANSWER_KEYS = ("answer", "response", "reply", "result", "output", "text", "content")


class Sources:
    """Learnt from the suite's `retrieves` checks, and from some of its target's `answers`."""

    def __init__(self, suite: Suite, documents: Documents, answers: Sequence[str]) -> None:
        self._documents, self._folder = documents, suite.folder.path
        own = next(filter(_is_retrieval, suite.checks), None)
        template = re.fullmatch(r"\{\{\s*(\w+)\s*\}\}", str(own.ids or "{{ expected }}")) if own else None
        self.variable = template and template[1]
        """That which the suite's own `retrieves` reads, which may be `expected`."""

        ways = [set(names) for names in zip(*map(self._spellings, documents.files), strict=True)]
        data = [value for answer in answers if isinstance(value := unpacked(answer), dict | list)]
        values = [(path, as_text(leaf)) for value in data for path, leaf in leaves(value)]
        wanted = texts_in([case.template_variables.get(self.variable or "") for case in suite.cases])
        used = {*wanted, *(text for _, text in values)}
        self._way = max(range(len(ways)), key=lambda way: len(ways[way] & used))

        theirs = next(filter(_is_retrieval, (check for case in suite.cases for check in case.checks)), None)
        paths = Counter(_json_path(path) for path, text in values if text in ways[self._way])
        self.options: dict[str, Any] | None = {"at": paths.most_common(1)[0][0]} if paths else None
        """For a `retrieves` check of a case's own. None where no answer names its sources."""
        if theirs:
            self.options = {name: value for name in ("at", "k") if (value := getattr(theirs, name))}
        keys = [key for key in _ANSWER_KEYS for value in data if isinstance(value, dict) and key in value]
        self.answer_at = {"at": f"$.{keys[0]}"} if keys else {}
        """Without it, a check would find the answer among the retrieved texts."""

    def id_of(self, file: Path) -> str:
        return self._spellings(file)[self._way]

    def _spellings(self, file: Path) -> list[str]:
        """The ways in which a document may be named, the likeliest first."""
        within = PurePosixPath(self._documents.name(file))
        from_suite = Path(os.path.relpath(file, self._folder)).as_posix()
        return [str(within), within.name, from_suite, str(within.with_suffix("")), within.stem]


def _is_retrieval(check: Any) -> TypeGuard[Retrieves]:
    return isinstance(check, Retrieves) and not check.negate


def _json_path(path: tuple[Any, ...]) -> str:
    def step(key: Any) -> str:
        return "[*]" if isinstance(key, int) else f".{key}" if key.isidentifier() else f"[{key!r}]"

    return "$" + "".join(map(step, path))
