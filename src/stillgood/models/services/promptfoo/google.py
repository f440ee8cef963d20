"""Gemini, from Google's own API or from Vertex AI."""

import re
from pathlib import Path
from typing import Any

from stillgood.core.chat import Message, Request
from stillgood.core.errors import SuiteError
from stillgood.core.model_spec import ModelSpec
from stillgood.models.services import gemini, vertex
from stillgood.models.services.promptfoo.written import as_written, blocks_of, without_place
from stillgood.models.wire.turns import given


class Gemini(gemini.Gemini):
    system_key = "system_instruction"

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
        instruction = given(**{self.system_key: given(parts=system)})
        return {"contents": contents, "generationConfig": settings, **instruction, **extra}


class Vertex(vertex.VertexGemini, Gemini):
    system_key = "systemInstruction"

    def __init__(self, spec: ModelSpec, folder: Path) -> None:
        spec, place = without_place(spec)
        super().__init__(spec, folder)
        self._project = place.get("project", self._project)
        self._location = place.get("region", self._location)


class VertexExpress(Gemini):
    """Vertex AI with a key."""

    system_key, url_variable = Vertex.system_key, Vertex.url_variable
    key_variables = ("VERTEX_API_KEY", "GOOGLE_API_KEY")

    def __init__(self, spec: ModelSpec, folder: Path) -> None:
        spec, self._place = without_place(spec)
        super().__init__(spec, folder)

    def base_url(self) -> str:
        url = super().base_url()
        return vertex.origin_of(self._place.get("region", "global")) if url == self.own_url else url

    def path(self) -> str:
        return super().path().replace("/models/", "/publishers/google/models/", 1)


def _gemini_parts(message: Message) -> list[dict[str, Any]]:
    parts: list[dict[str, Any]] = as_written(message).get("parts") or [
        {"text": block["text"]} if block.get("type") == "text" else block for block in blocks_of(message)
    ]
    if any(re.search(r"(?m)^data:image/", str(part.get("text"))) for part in parts):
        raise SuiteError("an image in the text of a prompt for Gemini is not supported. Use `inlineData`.")
    return parts
