"""What the codecs share in writing a request, and the edits that are made to any model's turn."""

import re
from typing import Any

from msgspec.structs import replace

from stillgood.core.chat import Image, Message, Output, Request, ToolCall
from stillgood.core.errors import SuiteError
from stillgood.core.model_spec import ModelSpec
from stillgood.text.strings import as_text

# The tags that a model's own template writes, of which the first may be in the prompt.
_NATIVE_TAGS = {
    "<think>": "</think>",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|channel>thought": "<channel|>",
    "<|channel|>analysis<|message|>": "<|end|><|start|>assistant<|channel|>final<|message|>",
}
_TAGS = _NATIVE_TAGS | {
    f"<{spelt}>": f"</{spelt}>"
    for name in ("think", "thinking", "thought", "thoughts", "reasoning", "scratchpad")
    for spelt in (name, name.title(), name.upper())
}
_OPENING = rf"\s*+({'|'.join(map(re.escape, _TAGS))})"
_LONE_CLOSING = rf"({'|'.join(map(re.escape, _NATIVE_TAGS.values()))})(?![`'\"])"


def given(**fields: Any) -> dict[str, Any]:
    """The fields that are set. Zero and false are settings."""
    return {name: value for name, value in fields.items() if value or value == 0}


def merged(base: dict[str, Any], extra: dict[str, Any]) -> dict[str, Any]:
    """`extra` laid over `base`, mapping by mapping. A null removes the field."""
    result = dict(base)
    for name, value in extra.items():
        if value is None:
            result.pop(name, None)
        elif isinstance(value, dict) and isinstance(result.get(name), dict):
            result[name] = merged(result[name], value)
        else:
            result[name] = value
    return result


def refuse_settings(spec: ModelSpec, *names: str) -> None:
    """A setting that cannot be honoured is an error: dropping it would test something else."""
    for name in names:
        if getattr(spec, name) not in (None, {}):
            raise SuiteError(f"`{spec.service}:` models have no `{name}` setting. Remove it.")


def seed_for(spec: ModelSpec, index: int) -> int | None:
    return None if spec.seed is None else spec.seed + index


def schema_for(spec: ModelSpec, request: Request) -> dict[str, Any] | None:
    return request.schema or spec.response_schema


def stops_for(spec: ModelSpec, request: Request) -> list[str]:
    return [stop for stop in dict.fromkeys((*request.stop, *spec.stop)) if stop]


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{image.base64}"


def with_call_ids(messages: list[Message]) -> list[Message]:
    """The conversation, with an id on each call that has none and on the result that answers it."""
    named: list[Message] = []
    waiting: list[tuple[ToolCall, ToolCall]] = []
    for position, message in enumerate(messages):
        if message.calls:
            # Nine letters and digits are the only ids that Mistral's models take.
            calls = [replace(c, id=c.id or f"c{position:04}n{n:03}") for n, c in enumerate(message.calls)]
            waiting = list(zip(message.calls, calls, strict=True))
            message = replace(message, calls=tuple(calls))
        elif waiting and (pair := next((pair for pair in waiting if pair[0] == message.answers), None)):
            waiting.remove(pair)
            message = replace(message, answers=pair[1])
        named.append(message)
    return named


def without_developer(messages: list[Message]) -> list[Message]:
    """For the formats whose word for the `developer` role is `system`."""
    return [replace(one, role="system") if one.role == "developer" else one for one in messages]


def split_system(messages: list[Message]) -> tuple[str, list[Message]]:
    """The system messages that open a conversation, and the rest."""
    count = next((position for position, message in enumerate(messages) if message.role != "system"), 0)
    return "\n\n".join(message.content for message in messages[:count]), messages[count:]


def object_args(call: ToolCall) -> dict[str, Any]:
    """A call's arguments, for formats that cannot carry malformed ones."""
    return call.args if isinstance(call.args, dict) else {}


def function_call(call: ToolCall) -> dict[str, str]:
    """A call in OpenAI's formats, whose arguments are text."""
    return {"name": call.name, "arguments": as_text(call.args or {})}


def result_text(message: Message) -> str:
    """A tool's result, for formats that have no flag for an error."""
    unmarked = message.is_error and not message.content.lower().startswith("error")
    return f"Error: {message.content}" if unmarked else message.content


def set_reasoning_apart(output: Output) -> None:
    """Move leading blocks such as `<think>` out of the text."""
    text, thoughts, start = output.text, [], 0
    if "<" not in text and "THINK]" not in text and "◁" not in text:
        return
    while opening := re.compile(_OPENING).match(text, start):
        closing = _TAGS[opening[1]]
        end = text.find(closing, opening.end())
        thoughts.append(text[opening.end() : end if end >= 0 else None])
        start = end + len(closing) if end >= 0 else len(text)
    if not (thoughts or output.reasoning) and (tag := _lone_closing(text)):
        thoughts, start = [text[: tag.start()]], tag.end()
    if thoughts:
        output.reasoning = "\n\n".join(filter(None, (output.reasoning, *map(str.strip, thoughts))))
        output.text = text[start:].lstrip()


def _lone_closing(text: str) -> re.Match[str] | None:
    """A closing tag that is not quoted and that nothing opened."""
    for tag in re.finditer(_LONE_CLOSING, text):
        if not text.endswith(("`", "'", '"'), 0, tag.start()):
            return None if any(opening in text[: tag.start()] for opening in _NATIVE_TAGS) else tag
    return None


def cut_at_stop(output: Output, stops: list[str]) -> None:
    """Leave the turn as a service that honours stop sequences would have."""
    if found := [at for stop in stops if (at := output.text.find(stop)) >= 0]:
        output.text, output.calls, output.raw = output.text[: min(found)], (), None
        if output.end == "cut_off":
            output.end, output.end_detail = "finished", ""
