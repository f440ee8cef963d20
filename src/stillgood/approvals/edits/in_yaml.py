"""Edits to YAML that keep its comments and styles."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from textwrap import indent
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from stillgood.approvals.edits import Splice
from stillgood.store.yaml_tree import LOADER

_KEYS = ("expected", "expected_output")


def set_expected(text: str, line: int, nth: int, old: Any, new: Any) -> Iterator[list[Splice]]:
    """For the `nth` of the cases that begin on that line, counted from 0."""
    root = _root(text)
    listed, uses = _value(root, "cases") or root, _uses(root)
    cases = listed.value if isinstance(listed, SequenceNode) else []
    for case in [each for each in cases if each.start_mark.line + 1 == line][nth : nth + 1]:
        own = [(key, value) for key, value in case.value if key.value in _KEYS]
        if not own:
            yield from ([_new_key(text, case, f"{key}: {_inline(new)}")] for key in _KEYS)
        # To change an alias or its anchor would change whatever else names it.
        elif all(uses[node] == 1 for node in _uses(own[0][1])):
            yield from _replacements(text, *own[0], old, new)


def append(text: str, key: str, item: str, data: Any) -> Iterator[list[Splice]]:
    """Add to the list under a top-level key. `item` is the block form of `data`, from its `-` on."""
    root = _root(text)
    if (listed := _value(root, key)) is None:
        yield [_new_key(text, root, f"{key}:\n{indent(item, '  ')}".rstrip("\n"), last=True)]
    elif listed.flow_style:
        place = _end(text, listed.value[-1]) if listed.value else listed.start_mark.index + 1
        yield [Splice(place, place, ", " * bool(listed.value) + _inline(data))]
    else:
        place = _line_end(text, _end(text, listed))
        margin = " " * listed.start_mark.column
        yield [Splice(place, place, "\n" + indent(item, margin).rstrip("\n"))]


def _root(text: str) -> Any:
    return next(iter(yaml.compose_all(text, LOADER)))


def _uses(top: Node) -> Counter[Node]:
    """How often it and each node within it are named."""
    uses, waiting = Counter[Node](), [top]
    while waiting:
        uses[node := waiting.pop()] += 1
        if uses[node] == 1 and not isinstance(node, ScalarNode):
            waiting += chain(*node.value) if isinstance(node, MappingNode) else node.value
    return uses


def _value(mapping: Node, name: str) -> Any:
    pairs = mapping.value if isinstance(mapping, MappingNode) else []
    return next((value for key, value in pairs if key.value == name), None)


def _replacements(text: str, key: Any, node: Any, old: Any, new: Any) -> Iterator[list[Splice]]:
    """First in the style that it has, and then in one that can hold anything."""
    if splices := _in_style(text, node, old, new):
        yield splices
    start, end = text.index(":", key.end_mark.index) + 1, _end(text, node)
    is_one_word = isinstance(node, ScalarNode) and node.style not in ("|", ">")
    if is_one_word and node.start_mark.index < end:
        yield [Splice(node.start_mark.index, end, _inline(new))]
    elif not re.search(r"\s#", text[start:end]):
        yield [Splice(start, end, f" {_inline(new)}")]


def _in_style(text: str, node: Any, old: Any, new: Any) -> list[Splice] | None:
    """Only the values that differ. None where the two have different shapes."""
    if isinstance(node, ScalarNode):
        return [_scalar(text, node, new)] if node.start_mark.index < node.end_mark.index else None
    if isinstance(new, dict) and isinstance(old, dict) and new.keys() == old.keys():
        parts = [(_value(node, name), old[name], new[name]) for name in new]
    elif isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        parts = list(zip(node.value, old, new, strict=True))
    else:
        return None
    edits = [_in_style(text, *part) for part in parts if part[0] and repr(part[1]) != repr(part[2])]
    return [splice for each in edits for splice in each or ()] if all(edits) else None


def _scalar(text: str, node: Any, new: Any) -> Splice:
    start, end = node.start_mark.index, _end(text, node)
    if isinstance(new, str) and new.replace("\n", "").isprintable():
        if node.style in ("|", ">") and (body := re.compile(r"[\r\n]( +)").search(text, start, end)):
            return Splice(body.start(1), end, indent(new.rstrip("\n"), body[1]))
        if node.style == "'" and "\n" not in new:
            return Splice(start, end, "'" + new.replace("'", "''") + "'")
        if not node.style and re.fullmatch(r"[^\W\d][\w .!?'/-]*", new):
            return Splice(start, end, new)
    return Splice(start, end, _inline(new))


def _inline(value: Any) -> str:
    """JSON is YAML, once the characters that YAML forbids or takes for line ends are escaped."""
    text = json.dumps(value, ensure_ascii=False)
    return "".join(each if each.isprintable() else f"\\U{ord(each):08X}" for each in text)


def _new_key(text: str, mapping: Any, entry: str, *, last: bool = False) -> Splice:
    end = _end(text, mapping.value[-1][1]) if mapping.value else mapping.start_mark.index + 1
    if mapping.flow_style:
        return Splice(end, end, ", " * bool(mapping.value) + entry)
    key, value = mapping.value[-1]
    margin = " " * key.start_mark.column
    if end == len(text) and any(getattr(node, "style", "") in ("|", ">") for node in _uses(value)):
        # A line end after the file's last line would become part of that block.
        place = key.start_mark.index
        return Splice(place, place, f"{indent(entry, margin).lstrip()}\n{margin}")
    place = len(text.rstrip("\r\n")) if last else _line_end(text, end)
    return Splice(place, place, "\n" + indent(entry, margin))


def _end(text: str, node: Any) -> int:
    """Where its own text ends. A block's end mark lies beyond the comments and blank lines that follow it."""
    if isinstance(node, ScalarNode) or node.flow_style:
        return len(text[: node.end_mark.index].rstrip())
    last = node.value[-1]
    if isinstance(node, SequenceNode):
        return _end(text, last)
    return max(_end(text, last[0]), _end(text, last[1]))


def _line_end(text: str, place: int) -> int:
    return found.start() if (found := re.compile(r"[\r\n]").search(text, place)) else len(text)
