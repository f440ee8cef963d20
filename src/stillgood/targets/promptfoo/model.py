"""A prompt for a model; and answers that the tests bring with them."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from msgspec import structs

from stillgood.calls.caller import Caller
from stillgood.checks.promptfoo.messages import messages_in, spelt_out
from stillgood.checks.promptfoo.variables import PROVIDER_OUTPUT
from stillgood.core.case import Case
from stillgood.core.chat import Message, Output
from stillgood.core.run import Version
from stillgood.models.base import Model
from stillgood.models.wire.turns import function_call
from stillgood.targets.base import Attempt, Target, Variant, Wording
from stillgood.targets.messages import Prompt
from stillgood.targets.prompt import PromptTarget
from stillgood.targets.promptfoo.asking import Asking, output_of_response, with_prompt
from stillgood.targets.recorded import RecordedTarget
from stillgood.text.json_text import NotJson, parse_json
from stillgood.text.syntax.nunjucks import stringified
from stillgood.text.templates import Template


class ModelProvider(PromptTarget):
    reads_any_variable = True

    def __init__(self, prompt: Prompt, model: Model, asking: Asking) -> None:
        super().__init__(prompt, model, asking.variables.folder)
        self._asking = asking
        wording = {name: Wording(*one) for name, one in asking.variables.wording().items()}
        self.variant = Variant(prompt, model, wording)
        self._is_whole = prompt.parts[0].template.syntax.style == "promptfoo" and len(prompt.parts) == 1

    def fitted(self, names: Collection[str]) -> Target:
        return self

    def varied(self, variant: Variant) -> "ModelProvider":
        asking = self._asking
        if texts := {name: one.text for name, one in variant.wording.items()}:
            asking = replace(asking, variables=asking.variables.with_defaults(texts))
        return type(self)(variant.prompt, variant.model, asking)

    def version(self) -> Version:
        version = super().version()
        return structs.replace(version, prompts=version.prompts | self._asking.texts())

    async def answer(self, case: Case, caller: Caller) -> Attempt:
        attempt = await self._asking.paced(caller, partial(super().answer, case, caller))
        output = attempt.output = structs.replace(attempt.output)  # The cache may hold the first.
        value = self._value_of(output)
        output.raw = {"output": value}
        if usage := output.usage:
            output.raw["tokenUsage"] = {
                "prompt": usage.input,
                "completion": usage.output,
                "total": usage.total,
            }
        if output.end == "cut_off":
            output.end_detail += ", though promptfoo would judge what there is"
        if self._is_whole:
            return with_prompt(attempt, self._asking.text(self.prompt, case))
        return with_prompt(attempt, spelt_out(attempt.sent))

    def _opening(self, case: Case) -> list[Message]:
        if self._is_whole:
            return messages_in(self._asking.text(self.prompt, case), self.model.spec)
        return self.prompt.render(self._asking.variables.of(case), (), self.folder)

    def _value_of(self, output: Output) -> Any:
        """The answer as promptfoo gives it to assertions, which is data for calls or for a schema."""
        if output.calls and isinstance(output.raw, list):  # Anthropic's blocks.
            blocks = (block for block in output.raw if "thinking" not in block["type"])
            return "\n\n".join(one["text"] if one["type"] == "text" else stringified(one) for one in blocks)
        if output.calls:
            calls = [
                {"id": one.id, "type": "function", "function": function_call(one)} for one in output.calls
            ]
            message = output.raw or {"role": "assistant", "content": output.text, "tool_calls": calls}
            return message if output.text else message.get("function_call") or message["tool_calls"]
        extra = self.model.spec.extra
        if (extra.get("response_format") or extra.get("output_config", {}).get("format") or {}).get(
            "type"
        ) == "json_schema":
            with suppress(NotJson):
                return parse_json(output.text)
        return output.text


class GivenOutputs(RecordedTarget):
    """The tests' own `providerOutput`."""

    reads_any_variable = True

    def __init__(self, prompt: Prompt, asking: Asking) -> None:
        super().__init__(Template(f"{{{{ {PROVIDER_OUTPUT} }}}}"))
        self._prompt, self._asking = prompt, asking

    def require(self, case: Case) -> None:
        self._asking.text(self._prompt, case)

    async def answer(self, case: Case, caller: Caller) -> Attempt:
        output = output_of_response({"output": case.vars[PROVIDER_OUTPUT], "cost": 0}, "the test")
        return with_prompt(Attempt(output), self._asking.text(self._prompt, case))
