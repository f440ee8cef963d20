"""`$ref`, which stands for another part of a file, or a part of another file."""

from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from stillgood.core import limits
from stillgood.core.errors import SuiteError, Where
from stillgood.loading.promptfoo.nodes import Node
from stillgood.store import yaml_tree


class References:
    """A `$ref` that finds nothing stays, since it may be a JSON Schema's own."""

    def __init__(self, parse: Callable[[str], Node], place_of: Callable[[str], Where]) -> None:
        self._parse, self._place_of = parse, place_of
        self._documents: dict[str, Any] = {}
        self._steps = 0

    def resolved(self, value: Any, file: str, root: Any, depth: int) -> Any:
        self._steps += 1
        if depth > limits.NESTING or self._steps > limits.YAML_ALIAS_NODES:
            raise SuiteError("a `$ref` leads back to itself, or repeats too much.", self._place_of(file))
        if isinstance(value, dict) and isinstance(target := value.get("$ref"), str) and "://" not in target:
            other, _, pointer = target.partition("#")
            if other:
                file = (Path(file).parent / other).as_posix()
                root = self._documents[file] = self._documents.get(file) or self._parse(file).value
            with suppress(LookupError, TypeError, ValueError):
                found = reduce(_step, unquote(pointer).split("/")[1:], root)
                beside = {key: item for key, item in value.items() if key != "$ref"}
                if found is not root or other:
                    return self.resolved(found | beside if beside else found, file, root, depth + 1)
        if not isinstance(value, dict | list):
            return value
        copy = type(value)(value) if type(value) is not dict else dict(value)
        if isinstance(value, yaml_tree.Mapping | yaml_tree.Sequence):
            where = self._place_of(file)
            copy.lines = _placed(value, where)  # type: ignore[union-attr]
        for key in value if isinstance(value, dict) else range(len(value)):
            item = self.resolved(value[key], file, root, depth + 1)
            copy[key] = yaml_tree.as_json(item) if type(value) is dict else item
        return copy


def _step(value: Any, name: str) -> Any:
    return value[int(name) if isinstance(value, list) else name.replace("~1", "/").replace("~0", "~")]


def _placed(value: Any, where: Where) -> Any:
    """Whole places, since what is referred to may be in another file."""
    if isinstance(value, dict):
        return {key: yaml_tree.place(value, key, where) for key in value}
    return [yaml_tree.place(value, index, where) for index in range(len(value))]
