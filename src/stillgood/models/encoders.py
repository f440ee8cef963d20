"""Models that turn texts into numbers: embeddings, and the chances of entailment."""

from abc import ABC, abstractmethod
from array import array
from collections.abc import Iterator, Sequence
from math import hypot, isfinite
from typing import Literal

from stillgood.core.chat import Usage
from stillgood.core.errors import CallError, SuiteError, TooLong
from stillgood.models.base import Model, Provider
from stillgood.models.http import Http
from stillgood.text.strings import fingerprint

Purpose = Literal["embedding", "entailment"]
Texts = tuple[str, ...]
"""One text to embed; or a passage and a claim."""

_PIECE_BYTES = 8_000
"""A token is at least a byte, and hosted models read 8,191."""


class Encoder(Provider, ABC):
    """An embedding has length 1. For entailment the numbers are its chance, then that of contradiction."""

    most_texts: int
    """In one batch."""

    @property
    def is_on_disk(self) -> bool:
        """It can run here with no network."""
        return False

    @abstractmethod
    async def encode(self, batch: Sequence[Texts], http: Http) -> tuple[list[bytes], Usage | None]:
        """One attempt at each item's numbers, as 32-bit floats. Raises `CallError`."""


class ServiceEmbedder(Encoder):
    most_texts = 32

    def __init__(self, model: Model, context_tokens: int | None) -> None:
        if type(model).embed is Model.embed:
            raise SuiteError(
                f"`{model.spec.service}:` models give no embeddings. "
                "Use a `local:`, `openai:`, `azure:`, `ollama:` or `openai-compatible:` model."
            )
        self._model, self.spec = model, model.spec
        self._piece_bytes = 2 * context_tokens if context_tokens else _PIECE_BYTES
        self.endpoint = f"{model.endpoint}#{fingerprint(self.spec.id, self.spec.extra, self._piece_bytes)}"

    async def encode(self, batch: Sequence[Texts], http: Http) -> tuple[list[bytes], Usage | None]:
        split = [list(pieces_of(text, self._piece_bytes)) for (text,) in batch]
        every = [piece for pieces in split for piece in pieces]
        vectors: dict[str, list[float]] = {}
        tokens: list[int | None] = []
        for start in range(0, len(every), self.most_texts):
            found = await self._embed(part := every[start : start + self.most_texts], http)
            vectors |= zip(part, map(_unit, found), strict=True)
            tokens.append(getattr(found, "tokens", None))
        if len({len(vector) for vector in vectors.values()}) > 1:
            raise CallError("the service gave embeddings of different sizes")
        means = [_mean([(len(piece), vectors[piece]) for piece in pieces]) for pieces in split]
        usage = None if None in tokens else Usage(input=sum(filter(None, tokens)))
        return [array("f", mean).tobytes() for mean in means], usage

    async def _embed(self, texts: list[str], http: Http) -> list[list[float]]:
        try:
            return await self._model.embed(texts, http)
        except TooLong as error:
            raise CallError(f"{error}. Or set the model's `context_tokens` to read it in pieces") from None

    async def weights_digest(self, http: Http, *, offline: bool) -> str | None:
        return await self._model.weights_digest(http, offline=offline)

    def cost(self, usage: Usage) -> float | None:
        return self._model.cost(usage)


def pieces_of(text: str, most_bytes: int) -> Iterator[str]:
    """All of `text`, cut between words where it has any."""
    data, start = text.encode(), 0
    while len(data) - start > most_bytes:
        stop = data.rfind(b" ", start + most_bytes // 2, start + most_bytes + 1)
        stop = stop if stop > start else start + max(most_bytes, 4)
        while stop < len(data) and data[stop] & 0xC0 == 0x80:
            stop -= 1
        yield data[start:stop].decode()
        start = stop
    if start < len(data):
        yield data[start:].decode()


def _mean(weighted: list[tuple[int, list[float]]]) -> list[float]:
    rows = ([weight * value for value in vector] for weight, vector in weighted)
    return _unit([sum(column) for column in zip(*rows, strict=True)])


def _unit(vector: list[float]) -> list[float]:
    length = hypot(*vector)
    if not (length and isfinite(length)):
        raise CallError("the service gave an embedding with no direction")
    return [value / length for value in vector]
