"""The embedded model, as the engine sees it."""

import asyncio
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import msgspec
from msgspec import structs

from stillgood.core.chat import Output, Request
from stillgood.core.errors import SuiteError, the_extra
from stillgood.core.model_spec import ModelSpec
from stillgood.models.base import Model
from stillgood.models.http import Http
from stillgood.models.local.weights import Weights, hub_digest, hub_file, hub_name, weights_in
from stillgood.models.local.worker import Worker, worker_for
from stillgood.models.wire import chat
from stillgood.models.wire.turns import (
    merged,
    refuse_settings,
    set_reasoning_apart,
    stops_for,
    without_developer,
)
from stillgood.text.strings import fingerprint

DEFAULT_CONTEXT_TOKENS = 4096
_EXTRA = ("xllamacpp", "gguf", "huggingface_hub", "platformdirs", "safetensors")


class Local(Model):
    most_at_once = 1

    def __init__(self, spec: ModelSpec, folder: Path) -> None:
        super().__init__(spec, folder)
        refuse_settings(spec, "base_url", "api_key_env", "api_version", "headers", "reasoning_effort")
        self._hub = hub_name(spec.name)
        self._context_tokens = spec.context_tokens or DEFAULT_CONTEXT_TOKENS
        self.endpoint = f"{spec.id}#{self._context_tokens}"
        self._worker: Worker | None = None

    def body(self, request: Request, index: int) -> dict[str, Any]:
        if any(message.images for message in request.messages):
            raise SuiteError(
                "`local:` models cannot see images or PDFs. Use a vision model through `ollama:`."
            )
        spec = structs.replace(self.spec, max_tokens=self.spec.cap, max_completion_tokens=None)
        messages = without_developer(request.messages)
        body = chat.write_request(spec, structs.replace(request, messages=messages), index)
        if "stop" in body:
            body["stop"] = stops_for(self.spec, request)
        if self.spec.chat_template:
            body["chat_template"] = fingerprint(self._template)  # For the cache key alone.
        return merged(body, self.spec.extra)

    async def send(self, body: bytes, http: Http) -> Output:
        worker = await self._loaded()
        fields = msgspec.json.decode(body)
        turn = chat.Reader(self.spec.cap, ours=True)
        turn.read(await worker.do(("chat", fields)))
        output = turn.output()
        output.raw = turn.raw if "tools" in fields else None
        set_reasoning_apart(output)
        output.served = self.spec.name
        return output

    async def weights_digest(self, http: Http, *, offline: bool) -> str | None:
        if offline and _missing_packages():
            return None
        _require_packages()
        return await hub_digest(self._hub, offline=offline) if self._hub else (await self._own_file()).digest

    async def warm_up(self, http: Http) -> None:
        await (await self._loaded()).do(None)

    async def gguf_file(self) -> Path:
        _require_packages()
        return await hub_file(self._hub, self.spec.name) if self._hub else Path((await self._own_file()).path)

    async def _own_file(self) -> Weights:
        return await asyncio.to_thread(weights_in, self.folder / Path(self.spec.name).expanduser())

    async def _loaded(self) -> Worker:
        if self._worker is None:
            self._worker = worker_for("load", await self.gguf_file(), self._context_tokens, self._template)
        return self._worker

    @cached_property
    def _template(self) -> str:
        if not self.spec.chat_template:
            return ""
        try:
            template = (self.folder / self.spec.chat_template).read_text("utf-8-sig")
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
            raise SuiteError(f"cannot read the chat template {self.spec.chat_template}: {cause}.") from None
        if not template.strip() or "\0" in template:
            raise SuiteError(f"the chat template {self.spec.chat_template} is empty, or is not UTF-8 text.")
        return template


def _missing_packages() -> bool:
    return not all(map(find_spec, _EXTRA))


def _require_packages() -> None:
    if _missing_packages():
        raise SuiteError(f"`local:` models need {the_extra('local')}")
