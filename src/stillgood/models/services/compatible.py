"""`openai-compatible:` models: any server that speaks Chat Completions."""

from typing import ClassVar

from msgspec import Struct

from stillgood.models.http import Http
from stillgood.models.services.service import Codec, Service, checked_vectors
from stillgood.models.wire import chat


class _Embedding(Struct):
    embedding: list[float]
    index: int = 0


class _Usage(Struct):
    prompt_tokens: int | None = None


class _Embeddings(Struct):
    data: list[_Embedding]
    usage: _Usage | None = None


class Compatible(Service):
    codec: Codec = chat
    lacks: ClassVar[tuple[str, ...]] = ("api_version", "context_tokens")

    def path(self) -> str:
        return "/chat/completions"

    def embeddings_path(self) -> str:
        return "/embeddings"

    async def embed(self, texts: list[str], http: Http) -> list[list[float]]:
        body = {"model": self.spec.name, "input": texts, "encoding_format": "float", **self.spec.extra}
        reply = await self.exchange(self.embeddings_path(), body, _Embeddings, http)
        vectors = [item.embedding for item in sorted(reply.data, key=lambda item: item.index)]
        return checked_vectors(vectors, texts, reply.usage.prompt_tokens if reply.usage else None)
