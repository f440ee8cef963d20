"""Reads the turn of an agent that writes `Thought:`, `Action:`, `Action Input:` and `Final Answer:`."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from msgspec import Struct

from stillgood.core.chat import Tool, ToolCall
from stillgood.text.json_text import NotJson, parse_json
from stillgood.text.strings import quoted

STOP = ("\nObservation:",)

# A label begins a line. It may be numbered, or set in bold or as a heading.
_LABEL = re.compile(
    r"^[ \t#*]*+(thought|action[ _]input|action|observation|final[ _]answer)(?: \d++)?[ *]*+:(?:\*\*)?",
    re.IGNORECASE | re.MULTILINE | re.ASCII,
)
_NAME = re.compile(r"""[\s`*"'\[]*+([\w.-]++)[\s`*"'\]]*+""")
_FENCE = "```"


class TextTurn(Struct):
    """A turn that was written as text, taken apart. Exactly one of `calls`, `answer` and `fault` is set."""

    written: str
    """The turn, up to where the model should have waited for an observation."""
    thought: str = ""
    calls: tuple[ToolCall, ...] = ()
    answer: str = ""
    fault: str = ""


def read_turn(text: str, tools: Mapping[str, Tool]) -> TextTurn:
    labels = list(_LABEL.finditer(text))
    kinds = [label[1].lower().replace("_", " ") for label in labels]
    bodies = [
        text[label.end() : after.start() if after else None].strip()
        for label, after in zip(labels, [*labels[1:], None], strict=False)
    ]
    # A prompt may end in `Thought:`, so a turn can begin with no label.
    thoughts = [text[: labels[0].start()].strip().removeprefix(_FENCE).strip()] if labels else []
    calls: list[ToolCall] = []
    turn = TextTurn(text)
    for place, kind in enumerate(kinds):
        if kind == "thought":
            thoughts.append(bodies[place])
        elif kind == "action":
            if not (name := _NAME.fullmatch(bodies[place])):
                return TextTurn(text, fault=f"`Action:` is followed by {quoted(bodies[place])}, not a name")
            if kinds[place + 1 : place + 2] != ["action input"]:
                return TextTurn(text, fault=f"`Action: {name[1][:80]}` has no `Action Input:` after it")
            calls.append(ToolCall(name[1], _arguments(bodies[place + 1], tools.get(name[1]))))
        elif kind == "action input":
            if not place or kinds[place - 1] != "action":
                return TextTurn(text, fault="`Action Input:` has no `Action:` before it")
        elif calls:
            turn.written = text[: labels[place].start()].rstrip()  # The rest is invented.
            break
        elif kind == "observation":
            return TextTurn(text, fault="it wrote an `Observation:` of its own, with no action")
        elif "action input" in kinds[place:]:
            return TextTurn(text, fault="it wrote an action after its `Final Answer:`")
        else:
            turn.answer = text[labels[place].end() :].strip()
            break
    if not (calls or turn.answer):
        lack = "nothing follows `Final Answer:`" if "final answer" in kinds else ""
        return TextTurn(text, fault=lack or "the turn has neither `Action:` nor `Final Answer:`")
    turn.thought, turn.calls = "\n".join(filter(None, thoughts)), tuple(calls)
    return turn


def _arguments(written: str, tool: Tool | None) -> Any:
    """A JSON object; or plain text, for a tool's only argument. Anything else stays text, and is refused."""
    text = written.removesuffix(_FENCE).rstrip()
    text = text.removeprefix(_FENCE).removeprefix("json").strip() if text.startswith(_FENCE) else text
    if text.startswith("`") and text.endswith("`"):
        text = text.strip("`")
    properties = tool.parameters.get("properties", {}) if tool else {"input": {"type": "string"}}
    value: Any = text
    with suppress(NotJson):
        value = parse_json(text)
    if isinstance(value, dict):
        return value
    if not text or (not properties and text.lower() in ("none", "null", "n/a")):
        return {}
    required = tool.parameters.get("required", ()) if tool else ()
    names = list(properties if len(properties) == 1 else required)
    if len(names) != 1 or text.startswith("{"):
        return written
    schema = properties.get(names[0])
    takes_text = isinstance(schema, dict) and schema.get("type") == "string"
    return {names[0]: text if takes_text and not isinstance(value, str) else value}
