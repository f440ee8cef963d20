"""What is sent to a model and what comes back, the same for every service."""

from typing import Any, Literal

from msgspec import Struct

Role = Literal["system", "developer", "user", "assistant", "tool"]
End = Literal["finished", "cut_off", "filtered"]
PDF = "application/pdf"


class Image(Struct, frozen=True, omit_defaults=True):
    """An image, or a PDF."""

    media_type: str
    base64: str
    name: str = ""
    """A PDF's file name, which some services require."""


class Tool(Struct, omit_defaults=True):
    name: str
    description: str = ""
    parameters: dict[str, Any] = {}

    @property
    def schema(self) -> dict[str, Any]:
        """`parameters` as the services require them, even where the tool has none."""
        return {"type": "object", "properties": {}} | self.parameters


class ToolCall(Struct, omit_defaults=True):
    name: str
    args: Any = None
    """A mapping; or the text as the model wrote it, where that is no JSON object."""
    id: str = ""


class Message(Struct, omit_defaults=True):
    role: Role
    content: str = ""
    images: tuple[Image, ...] = ()
    reasoning: str = ""
    calls: tuple[ToolCall, ...] = ()
    answers: ToolCall | None = None
    """On a `tool` message, the call whose result this is."""
    is_error: bool = False
    raw: Any = None
    """On an `assistant` message, the turn as the service gave it. It goes back untouched."""
    step: int = 0
    """On a user's message in a transcript, the number of the case's step that gave it."""
    simulated: bool = False
    """A model wrote it, playing the user."""
    chain_step: str = ""
    """In a chain's transcript, the name of the step that begins with this message."""


class Request(Struct, omit_defaults=True):
    messages: list[Message]
    tools: tuple[Tool, ...] = ()
    schema: dict[str, Any] | None = None
    """Ask for structured output that fits this JSON Schema."""
    stop: tuple[str, ...] = ()


class Usage(Struct, omit_defaults=True, frozen=True, gc=False):
    """Tokens. `input` includes those read from and written to the service's cache; `output`, reasoning."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    reasoning: int = 0

    @property
    def total(self) -> int:
        return self.input + self.output

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input + other.input,
            self.output + other.output,
            self.cache_read + other.cache_read,
            self.cache_write + other.cache_write,
            self.reasoning + other.reasoning,
        )


class ModelCall(Struct, omit_defaults=True):
    """One request that an application sent to a model, and its answer."""

    model: str
    messages: tuple[Message, ...]
    output: str
    calls: tuple[ToolCall, ...]
    usage: Usage | None
    usd: float | None
    cached: bool
    settings: dict[str, Any] = {}
    """The rest of the request, such as its tools and temperature."""
    end: End = "finished"
    end_detail: str = ""
    error: str = ""
    """Why there is no answer."""
    served: str = ""
    id: str = ""
    """Names the stored reply, which every replay shares."""
    embeds: bool = False
    """Its result, such as an embedding, is the same for every sample."""
    unread: bool = False
    """Its reply is in a format that we do not know, so `output` and `calls` are empty."""
    swapped: bool = False
    """It went to another model than the application asked for."""


class Output(Struct, omit_defaults=True):
    """One answer from a target, or one turn of a model."""

    text: str = ""
    reasoning: str = ""
    calls: tuple[ToolCall, ...] = ()
    end: End = "finished"
    end_detail: str = ""
    """Why the turn did not finish, in words: "cut off at max_tokens: 8"."""
    usage: Usage | None = None
    usd: float | None = None
    seconds: float | None = None
    first_token_seconds: float | None = None
    served: str = ""
    """The model that the service says it ran."""
    raw: Any = None
    """See `Message.raw`. Kept only when the request had tools."""
    transcript: tuple[Message, ...] = ()
    """The whole conversation, where there was more than one turn."""
    model_calls: tuple[ModelCall, ...] = ()
    """Those that an application was seen to make."""
    last_step: int = 0
    """Where in `transcript` the last step of a chain begins."""
    refused: bool = False
    """The service marked it as a refusal, or withheld all of it as unsafe."""
    hides_calls: bool = False
    """Its `transcript` is our own record of an application's answers, which tells nothing of its tools."""

    @property
    def shows_calls(self) -> bool:
        """Whether it has a record of the tool calls, even if that is of none."""
        is_all_read = self.model_calls and not any(made.unread for made in self.model_calls)
        return bool(self.transcript or self.calls or is_all_read) and not self.hides_calls

    def as_message(self) -> Message:
        return Message("assistant", self.text, reasoning=self.reasoning, calls=self.calls, raw=self.raw)
