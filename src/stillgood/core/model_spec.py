"""A model as the user describes it."""

from typing import Any, Literal

from msgspec import Struct

from stillgood.core.chat import Usage

Dialect = Literal[
    "promptfoo", "promptfoo-responses", "promptfoo-generate", "promptfoo-converse", "promptfoo-express"
]


class Price(Struct, frozen=True):
    """Dollars per million tokens."""

    input: float
    output: float

    def of(self, usage: Usage) -> float:
        return (usage.input * self.input + usage.output * self.output) / 1e6


class ModelSpec(Struct, omit_defaults=True):
    """A model and its settings. Only what is set here is sent."""

    id: str
    base_url: str | None = None
    api_key_env: str | None = None
    api_version: str | None = None
    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None
    seed: int | None = None
    stop: list[str] = []
    reasoning_effort: str | None = None
    context_tokens: int | None = None
    response_schema: dict[str, Any] | None = None
    chat_template: str | None = None
    price: Price | None = None
    headers: dict[str, str] = {}
    extra: dict[str, Any] = {}
    max_completion_tokens: int | None = None
    """`max_tokens`, by the name that OpenAI's reasoning models require in Chat Completions."""
    dialect: Dialect | None = None
    """Write requests as promptfoo does. The reader of its configs sets this."""

    @property
    def cap(self) -> int | None:
        """The most tokens that an answer may have."""
        return self.max_tokens if self.max_completion_tokens is None else self.max_completion_tokens

    @property
    def service(self) -> str:
        return self.id.partition(":")[0]

    @property
    def name(self) -> str:
        return self.id.partition(":")[2]
