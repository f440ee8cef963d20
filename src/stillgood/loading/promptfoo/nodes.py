"""The data of a config, with its places."""

from typing import Any, NamedTuple

from stillgood.core.errors import SuiteError, Where
from stillgood.store import yaml_tree
from stillgood.text.strings import quoted


class Node(NamedTuple):
    """A value, and where it was written. One that is left out has the value None, and its parent's place."""

    value: Any
    where: Where

    def get(self, key: str) -> "Node":
        if isinstance(self.value, dict) and key in self.value:
            return Node(self.value[key], yaml_tree.place(self.value, key, self.where))
        return Node(None, self.where)

    @property
    def data(self) -> Any:
        return yaml_tree.as_json(self.value)

    def entries(self, what: str) -> dict[str, "Node"]:
        """Those of a mapping that have a value."""
        if not isinstance(self.value, dict | None):
            raise SuiteError(f"{what} must be a mapping, not {quoted(self.data, 40)}.", self.where)
        return {key: self.get(key) for key, value in (self.value or {}).items() if value is not None}

    def items(self) -> list["Node"]:
        """Those of a list. Any other value is a list of one."""
        if not isinstance(self.value, list):
            return [] if self.value is None else [self]
        return [Node(one, yaml_tree.place(self.value, at, self.where)) for at, one in enumerate(self.value)]

    def text(self, what: str) -> str | None:
        if isinstance(self.value, dict | list):
            raise SuiteError(f"{what} must be text, not {quoted(self.data, 40)}.", self.where)
        return None if self.value is None else str(self.value)

    def number(self, what: str) -> float | None:
        if (value := self.data) is not None and (type(value) not in (int, float) or not value >= 0):
            raise SuiteError(f"{what} must be a number, 0 or more. It is {quoted(value, 40)}.", self.where)
        return None if value is None else float(value)
