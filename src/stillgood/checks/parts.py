"""The `at` and `section` modifiers."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from stillgood.checks.answer import Answer, Missing
from stillgood.checks.base import Check
from stillgood.core.errors import SuiteError
from stillgood.text.strings import quoted, shorten

_STEP = r"\.([^\W\d][\w-]*)|\[(0|-?[1-9][0-9]*)\]"


def parts_of(check: Check, answer: Answer) -> list[Answer]:
    """What the check's `section` and `at` pick. Raises `Missing`."""
    parts = [answer] if check.section is None else sections(answer, check.section)
    if check.at is None:
        return parts
    return [match for part in parts for match in json_path(check.at).parts(part)]


def sections(answer: Answer, heading: str) -> list[Answer]:
    """Every section with this heading."""
    if bodies := answer.markdown.sections(heading):
        return [answer.text_part(f'section "{heading}"', body) for body in bodies]
    found = [item.title for item in answer.markdown.headings]
    instead = f"its headings are {quoted(found)}" if found else "it has no headings"
    raise Missing(f'{answer.subject} has no section "{heading}"; {instead}')


class JsonPath:
    """A JSONPath that tells a missing part from an empty list of matches."""

    def __init__(self, path: str, option: str = "at") -> None:
        self.path = path
        self._steps: list[str | int] | None = None
        # A chain of names and indexes is the usual path, and is spared the parser's import time.
        if re.fullmatch(rf"\$(?:{_STEP})*", path):
            self._steps = [name or int(index) for name, index in re.findall(_STEP, path)]
            return
        import jsonpath_rfc9535

        from stillgood.checks.bounded_paths import compile_path

        try:
            self._query = compile_path(path)
        except jsonpath_rfc9535.JSONPathError as error:
            example = "$.items[*].name" if path.startswith("$") else f"$.{path.lstrip('.') or 'name'}"
            raise SuiteError(
                f"`{option}: {path}` is not a JSONPath: {error}. Write it like {example}."
            ) from None
        except RecursionError:
            raise SuiteError(f"`{option}: {shorten(path)}` is nested too deeply. Simplify it.") from None

    def parts(self, answer: Answer) -> list[Answer]:
        return [answer.data_part(place, item) for place, item in self.find(answer.json)]

    def find(self, value: Any) -> Iterable[tuple[str, Any]]:
        """The path and value of each match. Raises `Missing`."""
        if self._steps is None:
            from stillgood.checks.bounded_paths import time_limit

            with time_limit(self.path):
                return self._matches(value)
        for depth, step in enumerate(self._steps):
            if not _has(value, step):
                raise self._missing(spell_path(self._steps[:depth]), value)
            value = value[step]
        return [(self.path, value)]

    def blank(self, root: Any) -> None:
        """Take every match out of `root`. In an array it leaves a null, so that no other item moves."""
        for *steps, last in [self._steps] if self._steps else self._locations(root):
            parent = root
            for step in steps:
                parent = parent[step] if _has(parent, step) else None
            if isinstance(parent, dict):
                parent.pop(last, None)
            elif _has(parent, last):
                parent[last] = None

    def _locations(self, root: Any) -> list[Any]:
        from stillgood.checks.bounded_paths import time_limit

        with time_limit(self.path):
            return [node.location for node in self._query.find(root)]

    def _matches(self, root: Any) -> Iterator[tuple[str, Any]]:
        from jsonpath_rfc9535 import JSONPathNode
        from jsonpath_rfc9535.segments import JSONPathRecursiveDescentSegment
        from jsonpath_rfc9535.selectors import IndexSelector, NameSelector

        segments = self._query.segments
        if any(isinstance(segment, JSONPathRecursiveDescentSegment) for segment in segments):
            nodes = list(self._query.find(root))
            if not nodes:
                raise self._missing("$", root)
        else:
            nodes = [JSONPathNode(value=root, location=(), parent=None, root=root)]
            for segment in segments:
                named = sum(isinstance(one, NameSelector | IndexSelector) for one in segment.selectors)
                parents, nodes = nodes, []
                for parent in parents:
                    children = list(segment.resolve([parent]))
                    if len(children) < named or not isinstance(parent.value, dict | list):
                        raise self._missing(spell_path(parent.location), parent.value)
                    nodes += children
        return ((spell_path(node.location), node.value) for node in nodes)

    def _missing(self, place: str, value: Any) -> Missing:
        found = f"has the keys {quoted(list(value))}" if value and isinstance(value, dict) else None
        return Missing(f"{self.path} is missing: {place} {found or f'is {quoted(value)}'}")


json_path = cache(JsonPath)


def _has(value: Any, step: str | int) -> bool:
    if isinstance(step, str):
        return isinstance(value, dict) and step in value
    return isinstance(value, list) and -len(value) <= step < len(value)


def spell_path(steps: Iterable[str | int]) -> str:
    return "$" + "".join(f".{step}" if str(step).isidentifier() else f"[{step!r}]" for step in steps)
