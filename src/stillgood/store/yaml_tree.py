"""YAML as plain data that remembers its lines and the spelling of its values."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import yaml

from stillgood.core import limits
from stillgood.core.errors import SuiteError, Where
from stillgood.store.files import read_text, shown

W = TypeVar("W", Where, Where | None)

_JSON_SCALAR = re.compile(r"true|false|True|False|TRUE|FALSE|-?(0|[1-9]\d{0,99})(\.\d+)?([eE][-+]?\d{1,3})?")
_NULLS = ("", "~", "null", "Null", "NULL")
LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class Unquoted(str):
    """An unquoted number or boolean. Where text is wanted, it is the text as typed."""

    __slots__ = ()

    @property
    def value(self) -> bool | int | float:
        if self[0].isalpha():
            return self.lower() == "true"
        return int(self) if self.lstrip("-").isdecimal() else float(self)


class Mapping(dict[str, Any]):
    __slots__ = ("lines",)
    lines: dict[str, int | Where]
    """A whole place, where the keys come from several files."""


class Sequence(list[Any]):
    __slots__ = ("lines",)
    lines: list[int | Where]


def place(container: Any, key: Any, where: W) -> W:
    """Where `container[key]` was written; `where` itself for data that has no lines."""
    if where and isinstance(container, (Mapping, Sequence)):
        line = container.lines[key]
        return line if isinstance(line, Where) else Where(where.file, line)
    return where


def as_data(value: Any) -> Any:
    """JSON-like data. A lone value stays text if it would otherwise be spelt differently, as `1.10` would."""
    if isinstance(value, Unquoted):
        typed = value.value
        return (
            typed if value == (str(typed).lower() if isinstance(typed, bool) else str(typed)) else str(value)
        )
    return as_json(value)


def as_json(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: as_json(item) for key, item in value.items()}
    if isinstance(value, Sequence):
        return [as_json(item) for item in value]
    return value.value if isinstance(value, Unquoted) else value


def read_yaml(path: Path) -> Any:
    return parse_yaml(read_text(path), Where(shown(path), 1))


def parse_yaml(text: str, where: Where) -> Any:
    """The one document in `text`, whose first line is at `where`."""
    try:
        return _Reader(text, where).document()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line = (where.line or 1) + (mark.line if mark else 0)
        near = f" (begun on line {(where.line or 1) + error.context_mark.line})" if error.context_mark else ""
        cause = f"{error.problem}{f', {error.context}{near}' if error.context else ''}"
        remedy = "Indent with spaces, and quote text that holds `: ` or `#`, or begins with a symbol."
        if "\xa0" in text:
            remedy = "The file holds no-break spaces, as copied text often does. Replace them with spaces."
        raise SuiteError(f"broken YAML: {cause}. {remedy}", Where(where.file, line)) from None
    except yaml.YAMLError:
        raise SuiteError("broken YAML: it holds a control character. Remove it.", Where(where.file)) from None


class _Reader:
    """Builds from the parser's events, since PyYAML's own builder has no limits and respells values."""

    def __init__(self, text: str, where: Where) -> None:
        self._next: Callable[[], Any] = LOADER(text).get_event
        self._file = where.file
        self._first_line = where.line or 1
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._size = self._repeated = self._deepest = 0

    def document(self) -> Any:
        self._next()
        if isinstance(self._next(), yaml.StreamEndEvent):
            return None
        value = self._node(self._next(), 0)
        self._next()
        while not isinstance(event := self._next(), yaml.StreamEndEvent):
            if self._node(self._next(), 0) is not None:
                self._refuse("a second YAML document begins here. Remove the `---`.", event)
            self._next()
        return value

    def _node(self, event: Any, depth: int) -> Any:
        kind, size_before = type(event), self._size
        if kind is yaml.AliasEvent:
            return self._alias(event, depth)
        if event.tag and not event.tag.endswith(":str"):
            self._refuse(f"`{event.tag}` is a YAML tag. Put quotes around text that begins with `!`.", event)
        if kind is yaml.ScalarEvent:
            value = event.value
            self._size += 1 + len(value) // 100
            if not (event.style or event.tag):
                value = (
                    None if value in _NULLS else Unquoted(value) if _JSON_SCALAR.fullmatch(value) else value
                )
        else:
            self._size += 1
            self._descend(depth, event)
            value = self._mapping(depth + 1) if kind is yaml.MappingStartEvent else self._sequence(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - size_before, max(0, self._deepest - depth)
        return value

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            self._refuse(f"nothing above is named `&{event.anchor}`. Quote text that begins with `*`.", event)
        value, size, height = self._anchors[event.anchor]
        self._size += size
        self._repeated += size
        if self._repeated > limits.YAML_ALIAS_NODES:
            self._refuse(f"aliases repeat more than {limits.YAML_ALIAS_NODES:,} values. Use fewer.", event)
        self._descend(depth + min(height, size), event)
        return value

    def _descend(self, depth: int, event: Any) -> None:
        self._deepest = max(self._deepest, depth)
        if depth >= limits.NESTING:
            self._refuse(f"values are nested more than {limits.NESTING} deep. Flatten them.", event)

    def _mapping(self, depth: int) -> Mapping:
        mapping = Mapping()
        lines = mapping.lines = {}
        merged = []
        while type(event := self._next()) is not yaml.MappingEndEvent:
            if not hasattr(event, "style"):
                self._refuse('a key must be text. Put quotes around a template: "{{ name }}".', event)
            key, line = event.value, self._first_line + event.start_mark.line
            if key in lines:
                self._refuse(f"`{key}` is already given on line {lines[key]}. Keep one of the two.", event)
            value = self._node(self._next(), depth)
            if key == "<<" and not event.style:
                merged = value if isinstance(value, list) else [value]
                if not all(isinstance(other, Mapping) for other in merged):
                    self._refuse("`<<` merges mappings only.", event)
            else:
                mapping[key], lines[key] = value, line
        for other in merged:
            for key in other:
                mapping.setdefault(key, other[key])
                lines.setdefault(key, other.lines[key])
        return mapping

    def _sequence(self, depth: int) -> Sequence:
        sequence = Sequence()
        sequence.lines = []
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            sequence.lines.append(self._first_line + event.start_mark.line)
            sequence.append(self._node(event, depth))
        return sequence

    def _refuse(self, message: str, event: Any) -> NoReturn:
        raise SuiteError(message, Where(self._file, self._first_line + event.start_mark.line))
