"""Those that may be given a prompt as it stands."""

from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec

from stillgood.core.chat import Output, Request, Usage
from stillgood.core.model_spec import ModelSpec
from stillgood.models.base import Model
from stillgood.models.http import Http
from stillgood.models.services import ollama, openai
from stillgood.models.wire.reader import SHAPE_ERRORS, TurnReader


class Echo(Model):
    """Answers with the prompt."""

    endpoint = "echo"

    def body(self, request: Request, index: int) -> dict[str, Any]:
        return {"prompt": request.messages[-1].content}

    async def send(self, body: bytes, http: Http) -> Output:
        return Output(msgspec.json.decode(body)["prompt"], usage=Usage())

    def cost(self, usage: Usage) -> float:
        return 0.0


class Ollama(ollama.Ollama):
    """Like our own, it has the server refuse a prompt that is too long, and not cut it."""

    def __init__(self, spec: ModelSpec, folder: Path) -> None:
        self._is_chat = spec.dialect != "promptfoo-generate"
        super().__init__(spec, folder)

    def path(self) -> str:
        return "/api/chat" if self._is_chat else "/api/generate"

    def write(self, request: Request, index: int) -> dict[str, Any]:
        body: dict[str, Any] = {"options": {}} | super().write(request, index)
        if not self._is_chat:
            body["prompt"] = "\n\n".join(one["content"] for one in body.pop("messages", ()))
        return body


class TextGeneration(openai.Compatible):
    """Hugging Face's. A `base_url` is the whole address, and a reply does not say why it ended."""

    own_url = "https://router.huggingface.co/hf-inference"
    key_variables = ("HF_TOKEN", "HF_API_TOKEN")
    needs_key = False

    def path(self) -> str:
        return "" if self.spec.base_url else f"/models/{quote(self.name)}"

    def write(self, request: Request, index: int) -> dict[str, Any]:
        return {"inputs": "\n\n".join(one.content for one in request.messages)}

    async def receive(self, body: bytes, turn: TurnReader, http: Http) -> None:
        reply = await self.fetch("POST", self._url, body, http)
        if reply.status >= 300:
            raise self.failure(reply)
        try:
            data = msgspec.json.decode(reply.body)
            turn.add_text((data[0] if isinstance(data, list) else data)["generated_text"])
        except SHAPE_ERRORS as error:
            raise self._unreadable(reply, error) from None
        turn.end("stop")
