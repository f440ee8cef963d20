"""Models that are asked as promptfoo asks them, where that differs from our own requests."""

import re
from pathlib import Path
from typing import Any, ClassVar

import msgspec

from stillgood.core.chat import Message, Output, Request, Usage
from stillgood.core.errors import SuiteError
from stillgood.core.model_spec import ModelSpec
from stillgood.models.base import Model
from stillgood.models.http import Http
from stillgood.models.services import anthropic, gemini, ollama, openai
from stillgood.models.wire import chat
from stillgood.models.wire.turns import given
from stillgood.text.strings import suggest


class Echo(Model):
    """Answers with the prompt."""

    endpoint = "echo"

    def body(self, request: Request, index: int) -> dict[str, Any]:
        return {"prompt": request.messages[-1].content}

    async def send(self, body: bytes, http: Http) -> Output:
        return Output(msgspec.json.decode(body)["prompt"], usage=Usage())

    def cost(self, usage: Usage) -> float:
        return 0.0


class Chat(openai.OpenAI):
    codec = chat


class Responses(openai.OpenAI):
    def write(self, request: Request, index: int) -> dict[str, Any]:
        messages = list(map(_as_written, request.messages))
        is_text = len(messages) == 1 and request.messages[0].raw is None
        return given(
            model=self.spec.name,
            input=messages[0]["content"] if is_text else messages,
            max_output_tokens=self.spec.cap,
            temperature=self.spec.temperature,
            top_p=self.spec.top_p,
            reasoning=given(effort=self.spec.reasoning_effort),
            text={"format": {"type": "text"}},
        )


class Groq(openai.Compatible):
    own_url = "https://api.groq.com/openai/v1"
    key_variables: ClassVar[tuple[str, ...]] = ("GROQ_API_KEY",)
    priced_as = "groq"


class DeepSeek(openai.Compatible):
    own_url = "https://api.deepseek.com/v1"
    key_variables: ClassVar[tuple[str, ...]] = ("DEEPSEEK_API_KEY",)
    priced_as = "deepseek"


class OpenRouter(openai.OpenRouter):
    def write(self, request: Request, index: int) -> dict[str, Any]:
        return chat.write_request(self.spec, request, index)


class Azure(openai.Azure):
    key_variables = ("AZURE_API_KEY", "AZURE_OPENAI_API_KEY")

    def write(self, request: Request, index: int) -> dict[str, Any]:
        return chat.write_request(self.spec, request, index)


class Anthropic(anthropic.Anthropic):
    def write(self, request: Request, index: int) -> dict[str, Any]:
        turns = [{"role": one.role, "content": _blocks(one)} for one in request.messages]
        return given(
            model=self.spec.name,
            system=[block for turn in turns if turn["role"] == "system" for block in turn["content"]],
            max_tokens=self.cap,
            messages=[turn for turn in turns if turn["role"] != "system"],
            stream=False,
            temperature=self.spec.temperature,
            top_p=self.spec.top_p,
        )


class Gemini(gemini.Gemini):
    def body(self, request: Request, index: int) -> dict[str, Any]:
        parts = [(one.role, _gemini_parts(one)) for one in request.messages]
        system = [part for role, some in parts if role == "system" for part in some]
        contents = [
            {"role": "model" if role == "assistant" else role, "parts": some}
            for role, some in parts
            if role != "system"
        ]
        if not contents:
            contents, system = [{"role": "user", "parts": system}], []
        extra, spec = dict(self.spec.extra), self.spec
        system = [*extra.pop("system_instruction", {}).get("parts", ()), *system]
        settings = given(temperature=spec.temperature, topP=spec.top_p, maxOutputTokens=spec.cap)
        settings |= extra.pop("generationConfig", {})
        instruction = given(system_instruction=given(parts=system))
        return {"contents": contents, "generationConfig": settings, **instruction, **extra}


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


def _as_written(message: Message) -> dict[str, Any]:
    return message.raw or {"role": message.role, "content": message.content}


def _blocks(message: Message) -> list[dict[str, Any]]:
    content = _as_written(message).get("content")
    if not isinstance(content, list):
        return [{"type": "text", "text": content}]
    return list(map(_with_bare_image, content))


def _with_bare_image(block: dict[str, Any]) -> dict[str, Any]:
    """An image variable is a `data:` URL, where Anthropic wants only its content."""
    source = block.get("source") or {}
    if url := re.match(r"data:([\w/+.-]+);base64,", str(source.get("data"))):
        return block | {"source": {"media_type": url[1], **source, "data": source["data"][url.end() :]}}
    return block


def _gemini_parts(message: Message) -> list[dict[str, Any]]:
    parts: list[dict[str, Any]] = _as_written(message).get("parts") or [
        {"text": block["text"]} if block.get("type") == "text" else block for block in _blocks(message)
    ]
    if any(re.search(r"(?m)^data:image/", str(part.get("text"))) for part in parts):
        raise SuiteError("an image in the text of a prompt for Gemini is not supported. Use `inlineData`.")
    return parts


_CLASSES: dict[str, type[Model]] = {
    "anthropic": Anthropic,
    "azure": Azure,
    "deepseek": DeepSeek,
    "echo": Echo,
    "gemini": Gemini,
    "groq": Groq,
    "ollama": Ollama,
    "openai": Chat,
    "openrouter": OpenRouter,
}


def class_for(spec: ModelSpec) -> type[Model]:
    if spec.service not in _CLASSES:
        raise SuiteError(f"`{spec.id}` cannot be asked as promptfoo would. {suggest(spec.service, _CLASSES)}")
    return Responses if spec.dialect == "promptfoo-responses" else _CLASSES[spec.service]
