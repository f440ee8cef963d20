"""What a user's function returned, as an answer or as text."""

from typing import Any

import msgspec
from msgspec import structs

from stillgood.core.chat import Output
from stillgood.core.errors import NoVerdict
from stillgood.targets.base import output_of
from stillgood.text.strings import as_text, valid


def as_output(result: Any) -> Output:
    """Text as it is; a mapping, dataclass or pydantic model as JSON; messages as a conversation."""
    if isinstance(result, Output):
        return result
    if result is None:
        raise NoVerdict("the function returned None. Return the answer.")
    if hasattr(result, "to_input_list") and hasattr(result, "final_output"):  # The Agents SDK's result.
        return with_conversation(result.final_output, result.to_input_list())
    if hasattr(result, "all_messages") and hasattr(result, "output"):  # pydantic-ai's.
        return as_output(result.output)
    return output_of(result_as_text(result))


def with_conversation(result: Any, messages: Any) -> Output:
    """An agent's answer, with the messages that led to it if they can be read."""
    conversation, answer = output_of(result_as_text(messages)), as_output(result).text
    return structs.replace(conversation, text=answer) if conversation.transcript else Output(answer)


def result_as_text(result: Any) -> str:
    try:
        data = result.decode() if isinstance(result, bytes) else msgspec.to_builtins(result, enc_hook=_dump)
        text = as_text(data)
    except (TypeError, ValueError, RecursionError) as error:
        raise NoVerdict(f"the function's result is no answer: {error}. Return text or data.") from None
    return valid(text)


def _dump(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if hasattr(value, "keys"):
        return dict(value)
    if isinstance(value, str):
        return str(value)
    raise TypeError(f"it holds a {type(value).__name__}")
