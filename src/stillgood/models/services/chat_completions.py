"""`openai-compatible:` models: any server that speaks Chat Completions."""

from typing import Any, ClassVar

from msgspec import Struct

from stillgood.core.chat import Output, Request
from stillgood.models.http import Http
from stillgood.models.services.service import Service
from stillgood.models.wire.chat import read_chat, write_chat
from stillgood.models.wire.turns import checked_vectors


class _Embedding(Struct):
    embedding: list[float]
    index: int = 0


class _Usage(Struct):
    prompt_tokens: int | None = None


class _Embeddings(Struct):
    data: list[_Embedding]
    usage: _Usage | None = None


class ChatCompletions(Service):
    lacks: ClassVar[tuple[str, ...]] = ("api_version", "context_tokens")

    def path(self) -> str:
        return "/chat/completions"

    def write(self, request: Request, index: int) -> dict[str, Any]:
        return write_chat(self.spec, request, index)

    def read(self, reply: bytes, keep_raw: bool) -> Output:
        return read_chat(reply, self.spec.max_tokens, keep_raw)

    async def embed(self, texts: list[str], http: Http) -> list[list[float]]:
        return await openai_embeddings(self, "/embeddings", texts, http)


async def openai_embeddings(service: Service, path: str, texts: list[str], http: Http) -> list[list[float]]:
    body = {"model": service.spec.name, "input": texts, "encoding_format": "float", **service.spec.extra}
    reply = await service.exchange(path, body, _Embeddings, http)
    vectors = [item.embedding for item in sorted(reply.data, key=lambda item: item.index)]
    return checked_vectors(vectors, texts, reply.usage.prompt_tokens if reply.usage else None)
