"""`ollama:` models, through Ollama's own API, which alone can be told never to cut a prompt."""

from pathlib import Path

from msgspec import Struct

from stillgood.core.chat import Request
from stillgood.core.errors import CallError
from stillgood.core.model_spec import ModelSpec
from stillgood.models.http import Http, Reply
from stillgood.models.services.address import first_set
from stillgood.models.services.service import Service, checked_vectors
from stillgood.models.wire import ollama
from stillgood.models.wire.turns import given, merged

_PORT = 11434
_HOSTED = "ollama.com"


class Ollama(Service):
    codec = ollama
    own_url = f"http://127.0.0.1:{_PORT}"
    url_variable = "OLLAMA_HOST"
    key_variables = ("OLLAMA_API_KEY",)
    needs_key = False
    lacks = ("api_version",)

    def __init__(self, spec: ModelSpec, folder: Path) -> None:
        super().__init__(spec, folder)
        if self.address.parts.hostname != _HOSTED and not spec.name.endswith(("-cloud", ":cloud")):
            # Ollama queues what it cannot run at once, and time in the queue would count as the model's.
            parallel = first_set("OLLAMA_NUM_PARALLEL")[1]
            self.most_at_once = max(int(parallel), 1) if parallel.isdecimal() else 1

    def base_url(self) -> str:
        url = super().base_url().rstrip("/").removesuffix("/v1").removesuffix("/api")
        if "://" in url or "${env:" in url:
            return url
        if url == _HOSTED:
            return f"https://{url}"
        # OLLAMA_HOST also tells the server where to listen, so it may be `0.0.0.0` or `:11434`.
        host, slash, path = url.partition("/")
        host = host if ":" in host.rpartition("]")[2] else f"{host}:{_PORT}"
        if host.startswith((":", "0.0.0.0:")):
            host = f"127.0.0.1:{host.partition(':')[2]}"
        return f"http://{host}{slash}{path}"

    def path(self) -> str:
        return "/api/chat"

    def failure(self, reply: Reply) -> CallError:
        if reply.status == 404 and b"not found" in reply.body and b"model" in reply.body:
            name = self.spec.name
            return CallError(f"Ollama has no model {name}. Run `ollama pull {name}`.", fatal=True)
        if b"exceeds the context length" in reply.body:
            return CallError(
                "the input is longer than the model's context. Shorten it, or raise `context_tokens`."
            )
        return super().failure(reply)

    async def weights_digest(self, http: Http, *, offline: bool) -> str | None:
        if offline:
            return None
        try:
            tags = await self.exchange("/api/tags", None, _Tags, http)
        except CallError as error:
            if error.retry:
                raise
            return None  # A gateway may pass on nothing but chat.
        name = self.spec.name.lower()
        return next((tag.digest for tag in tags.models if tag.name.lower() in (name, f"{name}:latest")), None)

    async def warm_up(self, http: Http) -> None:
        """A chat with no messages loads the model. Other options would have it loaded again."""
        body = merged(self.write(Request([]), 0), self.spec.extra)
        try:
            await self.exchange(self.path(), body, object, http)
        except CallError as error:
            if error.retry or error.fatal:
                raise

    async def embed(self, texts: list[str], http: Http) -> list[list[float]]:
        options = given(num_ctx=self.spec.context_tokens)
        body = merged(
            given(model=self.spec.name, input=texts, truncate=False, options=options), self.spec.extra
        )
        reply = await self.exchange("/api/embed", body, _Embeddings, http)
        return checked_vectors(reply.embeddings, texts, reply.prompt_eval_count)


class _Tag(Struct):
    name: str
    digest: str


class _Tags(Struct):
    models: list[_Tag]


class _Embeddings(Struct):
    embeddings: list[list[float]]
    prompt_eval_count: int | None = None
