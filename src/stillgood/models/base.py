"""What every model service provides."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from stillgood.core.chat import Output, Request, Usage
from stillgood.core.model_spec import ModelSpec
from stillgood.models.http import Http


class Provider:
    """What the engine asks of anything that it calls: a chat model, or an encoder."""

    spec: ModelSpec
    endpoint: str
    """Where requests go, with no secret in it. It is in the cache key and names the concurrency lane."""

    async def weights_digest(self, http: Http, *, offline: bool) -> str | None:
        """What identifies the weights, where that is known. Asked once a run, before the cache is read."""
        return None

    async def warm_up(self, http: Http) -> None:
        """Called once, before the first call that the cache cannot answer. It is not timed."""

    def cost(self, usage: Usage) -> float | None:
        """Dollars, or None where the price is unknown."""
        if (price := self.spec.price) is None:
            return 0.0 if self.spec.service == "local" else None
        return price.of(usage)

    def cost_of(self, output: Output) -> float | None:
        """That of an answer, new or cached."""
        return self.cost(output.usage) if output.usage else None


class Model(Provider, ABC):
    """One wire format. Making one is cheap, does no I/O, and raises `SuiteError` for a bad setting."""

    most_at_once: int | None = None
    """A hard limit on concurrency, where the model has one."""

    def __init__(self, spec: ModelSpec, folder: Path) -> None:
        self.spec = spec
        self.folder = folder

    @abstractmethod
    def body(self, request: Request, index: int) -> dict[str, Any]:
        """The request in the service's form. The sample's `index` is added to a `seed`."""

    @abstractmethod
    async def send(self, body: bytes, http: Http) -> Output:
        """One attempt at one call. Raises `CallError`; the engine retries, times and prices it."""

    async def embed(self, texts: list[str], http: Http) -> list[list[float]]:
        """One attempt at a vector for each text. A text that is too long is a `CallError`."""
        raise NotImplementedError

    def alias_note(self, served: str) -> str | None:
        """A sentence for the user if the id floats, given the model that was really served."""
        return None
