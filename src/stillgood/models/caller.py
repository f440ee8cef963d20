"""What a target or a check may ask of the engine while one sample is drawn."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Protocol, TypeVar

from stillgood.core.chat import Output, Request
from stillgood.core.errors import NoVerdict
from stillgood.models.base import Model
from stillgood.models.http import Http

if TYPE_CHECKING:
    from stillgood.models.encoders import Encoder

T = TypeVar("T")


class NotCached(NoVerdict):
    """Nothing may be sent, and the cache has no answer."""


class Caller(Protocol):
    """Calls made here get the cache, the budget, concurrency limits, timeouts and retries.

    Each method raises `NoVerdict` where it has no result.
    """

    index: int
    """The sample's index."""

    async def ask(self, model: Model, request: Request) -> Output:
        """One turn of the model under test."""

    async def ask_judge(self, model: Model, request: Request, read: Callable[[Output], T]) -> T:
        """A judge's reply, as `read` understands it. A reply for which `read` raises is not cached."""

    async def encode(self, encoder: "Encoder", items: Sequence[tuple[str, ...]]) -> list[Sequence[float]]:
        """The numbers for each item. Those of many samples are fetched together."""

    async def call(self, lane: str, send: Callable[[Http], Awaitable[Output]], key: bytes | None) -> Output:
        """One answer from a target that is not a model. It is cached only if it has a `key`."""

    async def run_user_code(self, function: Callable[[], T | Awaitable[T]]) -> T:
        """Run a user's sync or async function under the timeout. Its exceptions come through."""
