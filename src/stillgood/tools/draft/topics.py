"""What the writer is asked to write a case about, and how its reply is read."""

from abc import ABC, abstractmethod
from typing import Any

import jsonschema_rs

from stillgood.core.chat import Output, Request
from stillgood.targets.base import Target
from stillgood.text.json_text import NotJson, find_json
from stillgood.text.strings import as_text, quoted
from stillgood.tools.cases.case_file import WrittenCase
from stillgood.tools.draft.form import Form
from stillgood.tools.draft.safety import Dropped

_MOST_RECALLED = 6


class Topic(ABC):
    """An instruction to protect, or a passage to ask about."""

    title: str
    """The instruction, or the passage's file."""
    without: Target | None = None
    """The target on which a case must fail, if there is one."""

    def __init__(self, form: Form) -> None:
        self.form = form
        self.tries = self.kept = 0
        self.inputs: list[str] = []
        """Those that were proposed so far."""

    @abstractmethod
    def request(self) -> Request:
        """What the writer is sent for the next proposal."""

    @abstractmethod
    def entry(self, reply: dict[str, Any]) -> WrittenCase:
        """The case in the writer's reply. Raises `Dropped`."""

    def hints(self) -> list[str]:
        """Lines for the writer: what the suite's own cases are like, and what has been tried."""
        example = {name: value for name, value in self.form.example.vars.items() if name in self.form.names}
        lines = [f"The variables of an existing case: {quoted(example, 600)}"] if example else []
        if self.inputs:
            tried = "; ".join(quoted(text, 200) for text in self.inputs[-_MOST_RECALLED:])
            lines.append(f"Write something unlike these: {tried}")
        return lines

    def variables_in(self, reply: dict[str, Any]) -> dict[str, Any]:
        self.inputs.append(" ".join(map(as_text, reply["vars"].values())))
        return self.form.typed(reply["vars"])


def read_reply(output: Output) -> dict[str, Any]:
    if output.end != "finished":
        raise Dropped("cut off")
    try:
        reply = find_json(output.text)
    except NotJson:
        raise Dropped("not JSON") from None
    if not isinstance(reply, dict):
        raise Dropped("not in the form that was asked for")
    return reply


def require_fit(reply: Any, schema: dict[str, Any]) -> None:
    """Not every service enforces a schema, so we do."""
    if not jsonschema_rs.is_valid(schema, reply):
        raise Dropped("not in the form that was asked for")
