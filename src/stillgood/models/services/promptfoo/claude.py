"""Anthropic's API, and Bedrock."""

from pathlib import Path
from typing import Any

from stillgood.core.chat import Request
from stillgood.core.model_spec import ModelSpec
from stillgood.models.services import anthropic, bedrock
from stillgood.models.services.promptfoo.written import as_written, blocks_of, without_place
from stillgood.models.wire import anthropic as messages
from stillgood.models.wire.turns import given


class Anthropic(anthropic.Anthropic):
    def write(self, request: Request, index: int) -> dict[str, Any]:
        return {"model": self.spec.name, "stream": False} | _messages(request, self.spec, self.cap)


class Converse(bedrock.Bedrock):
    def __init__(self, spec: ModelSpec, folder: Path) -> None:
        spec, place = without_place(spec)
        super().__init__(spec, folder)
        self._region = place.get("region", self._region)


class BedrockClaude(Converse):
    codec: Any = messages

    def path(self) -> str:
        return super().path().removesuffix("converse") + "invoke"

    def write(self, request: Request, index: int) -> dict[str, Any]:
        """A system message that was written as a string stays one."""
        systems = [as_written(one)["content"] for one in request.messages if one.role == "system"]
        return _messages(request, self.spec, self.cap) | ({"system": systems[0]} if len(systems) == 1 else {})


def _messages(request: Request, spec: ModelSpec, cap: int | None) -> dict[str, Any]:
    turns = [{"role": one.role, "content": blocks_of(one)} for one in request.messages]
    return given(
        system=[block for turn in turns if turn["role"] == "system" for block in turn["content"]],
        max_tokens=cap,
        messages=[turn for turn in turns if turn["role"] != "system"],
        temperature=spec.temperature,
        top_p=spec.top_p,
    )
