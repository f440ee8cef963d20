"""What a provider is asked for a case, how fast, and what its response becomes."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from stillgood.calls.caller import Caller
from stillgood.checks.promptfoo.scripts import Script
from stillgood.checks.promptfoo.variables import PREFIX, SUFFIX, Variables
from stillgood.core.case import Case
from stillgood.core.chat import Message, Output, Usage
from stillgood.core.errors import NoVerdict, SuiteError
from stillgood.targets.base import Attempt
from stillgood.targets.messages import Prompt
from stillgood.text.strings import as_text, quoted, valid
from stillgood.text.syntax.nunjucks import WholePrompt, filled, stringified


@dataclass
class Asking:
    """With a `function`, that writes the prompt, and `source` is its file's text."""

    variables: Variables
    function: Script | None = None
    source: str = ""
    config: Any = None
    """The prompt's own, which its function is given."""
    at_once: int | None = None
    delay: float = 0
    """Seconds to wait after each call."""

    def texts(self) -> dict[str, str]:
        """What shapes the prompt, beside its template."""
        return ({"{{ function }}": self.source} if self.function else {}) | self.variables.texts()

    def text(self, prompt: Prompt, case: Case) -> str:
        """A whole prompt, filled in."""
        known = self.variables.of(case)
        template = self._written(case) if self.function else prompt.parts[0].template
        before, after = (filled(known.get(name, ""), known) for name in (PREFIX, SUFFIX))
        return f"{before}{template.render(known)}{after}"

    async def paced(self, caller: Caller, answer: Callable[[], Awaitable[Attempt]]) -> Attempt:
        if caller.probe or not (self.at_once or self.delay):
            return await answer()
        async with self._room:
            attempt = await answer()
            await asyncio.sleep(self.delay if caller.misses else 0)
        return attempt

    @cached_property
    def _room(self) -> asyncio.Semaphore:
        return asyncio.Semaphore(1 if self.delay else self.at_once or 1)

    @cached_property
    def _prompts(self) -> dict[str, WholePrompt]:
        return {}

    def _written(self, case: Case) -> WholePrompt:
        assert self.function
        if (key := repr(case.vars)) not in self._prompts:
            context = {"vars": self.variables.context(case)["vars"], "provider": self.variables.provider}
            result = self.function.call_now(context | {"config": self.config or {}})
            if isinstance(result, dict) and "prompt" in result:
                if result.get("config"):
                    raise SuiteError(
                        "a `config` from a prompt's function is not supported. Give it the provider."
                    )
                result = result["prompt"]
            if not isinstance(result, str | list | dict):
                raise SuiteError(f"the prompt's function gave {quoted(result)}. Return text or messages.")
            self._prompts[key] = WholePrompt(result if isinstance(result, str) else stringified(result))
        return self._prompts[key]


def output_of_response(response: Any, who: str) -> Output:
    """From promptfoo's `{output, error, ...}`, which the assertions find in `raw`."""
    if isinstance(response, dict) and response.get("error"):
        raise NoVerdict(f"{who} gave an error: {as_text(response['error'])}")
    if not isinstance(response, dict) or (value := response.get("output")) is None:
        raise NoVerdict(f"{who} gave no `output`: {quoted(response)}")
    output = Output(valid(value if isinstance(value, str) else stringified(value)), raw=response)
    if isinstance(cost := response.get("cost"), int | float):
        output.usd = cost
    match response.get("tokenUsage"):
        case {"prompt": int(read), "completion": int(written)}:
            output.usage = Usage(read, written)
    if response.get("finishReason") == "length":
        output.end, output.end_detail = "cut_off", "cut off"
    return output


def with_prompt(attempt: Attempt, text: str) -> Attempt:
    """For the assertions and the judge, which are told what was asked."""
    attempt.output.raw = {**(attempt.output.raw or {}), "prompt": text}
    attempt.sent = attempt.sent or [Message("user", text)]
    return attempt
