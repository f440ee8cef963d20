"""`ollama:` models, through Ollama's own API, which alone can be told never to cut a prompt."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from stillgood.core.chat import End, Message, Output, Request, Usage
from stillgood.core.errors import CallError
from stillgood.core.model_spec import ModelSpec
from stillgood.models.http import Http, Reply
from stillgood.models.services.address import first_set
from stillgood.models.services.service import Service
from stillgood.models.wire.chat import function_tool
from stillgood.models.wire.turns import (
    checked_vectors,
    end_of,
    given,
    merged,
    object_args,
    read_call,
    result_text,
    schema_for,
    seed_for,
    stops_for,
)

_PORT = 11434
_ENDS: dict[str, End] = {"stop": "finished", "length": "cut_off"}


class Ollama(Service):
    own_url = f"http://127.0.0.1:{_PORT}"
    url_variable = "OLLAMA_HOST"
    key_variables = ("OLLAMA_API_KEY",)
    needs_key = False
    lacks = ("api_version",)

    def __init__(self, spec: ModelSpec, folder: Path) -> None:
        super().__init__(spec, folder)
        if self.address.parts.hostname != "ollama.com" and not spec.name.endswith(("-cloud", ":cloud")):
            # Ollama queues what it cannot run at once, and time in the queue would count as the model's.
            parallel = first_set("OLLAMA_NUM_PARALLEL")[1]
            self.most_at_once = max(int(parallel), 1) if parallel.isdecimal() else 1

    def base_url(self) -> str:
        url = super().base_url().rstrip("/").removesuffix("/v1").removesuffix("/api")
        if "://" in url or "${env:" in url:
            return url
        # OLLAMA_HOST also tells the server where to listen, so it may be `0.0.0.0` or `:11434`.
        host, slash, path = url.partition("/")
        host = host if ":" in host.rpartition("]")[2] else f"{host}:{_PORT}"
        if host.startswith((":", "0.0.0.0:")):
            host = f"127.0.0.1:{host.partition(':')[2]}"
        return f"http://{host}{slash}{path}"

    def path(self) -> str:
        return "/api/chat"

    def write(self, request: Request, index: int) -> dict[str, Any]:
        spec = self.spec
        return given(
            model=spec.name,
            messages=[_message(message) for message in request.messages],
            tools=[function_tool(tool) for tool in request.tools],
            format=schema_for(spec, request),
            think=False if spec.reasoning_effort == "none" else spec.reasoning_effort,
            options=given(
                temperature=spec.temperature,
                top_p=spec.top_p,
                num_predict=spec.max_tokens,
                num_ctx=spec.context_tokens,
                seed=seed_for(spec, index),
                stop=stops_for(spec, request),
            ),
            stream=False,
            truncate=False,
            shift=False,
        )

    def read(self, reply: bytes, keep_raw: bool) -> Output:
        chat = _decode(reply)
        end, detail = end_of(chat.done_reason, _ENDS, self.spec.max_tokens)
        calls = tuple(
            read_call(c.function.name, c.function.arguments, c.id) for c in chat.message.tool_calls or ()
        )
        usage = Usage(chat.prompt_eval_count, chat.eval_count)
        raw = msgspec.json.decode(reply)["message"] if keep_raw else None
        return Output(
            chat.message.content, chat.message.thinking, calls, end, detail, usage, served=chat.model, raw=raw
        )

    def failure(self, reply: Reply, http: Http) -> CallError:
        if reply.status == 404 and b"not found" in reply.body and b"model" in reply.body:
            name = self.spec.name
            return CallError(f"Ollama has no model {name}. Run `ollama pull {name}`.", fatal=True)
        if b"exceeds the context length" in reply.body:
            return CallError(
                "the input is longer than the model's context. Shorten it, or raise `context_tokens`."
            )
        return super().failure(reply, http)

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


def _message(message: Message) -> Any:
    if message.raw is not None:
        return message.raw
    if call := message.answers:
        return {"role": "tool", "content": result_text(message)} | given(
            tool_name=call.name, tool_call_id=call.id
        )
    calls = [given(id=c.id, function={"name": c.name, "arguments": object_args(c)}) for c in message.calls]
    more = given(images=[image.base64 for image in message.images], tool_calls=calls)
    return {"role": message.role, "content": message.content} | more


class _Function(Struct, gc=False):
    name: str
    arguments: Any = None


class _Call(Struct, gc=False):
    function: _Function
    id: str = ""


class _Message(Struct, gc=False):
    content: str = ""
    thinking: str = ""
    tool_calls: list[_Call] | None = None


class _Chat(Struct, gc=False):
    message: _Message
    done_reason: str | None = None
    prompt_eval_count: int = 0
    eval_count: int = 0
    model: str = ""


class _Tag(Struct):
    name: str
    digest: str


class _Tags(Struct):
    models: list[_Tag]


class _Embeddings(Struct):
    embeddings: list[list[float]]
    prompt_eval_count: int | None = None


_decode = msgspec.json.Decoder(_Chat).decode
