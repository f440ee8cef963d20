"""The providers that are the user's own code: today's, and as it was at a commit."""

import re
from collections.abc import Awaitable, Callable
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec import structs

from stillgood.calls.caller import Caller
from stillgood.calls.node.function import UNDEFINED, Function
from stillgood.checks.promptfoo.scripts import as_data
from stillgood.core.case import Case
from stillgood.core.chat import Message, Output, Request
from stillgood.core.errors import NoVerdict
from stillgood.core.run import Version
from stillgood.models.secrets import expand_env, expanded_if_set
from stillgood.targets.app.command import CommandTarget, Launch
from stillgood.targets.app.earlier.target import ExportedCommand, ExportedFunction, ExportedJavaScript
from stillgood.targets.app.function import FunctionTarget
from stillgood.targets.app.javascript import JavaScriptTarget
from stillgood.targets.app.turns import TurnTarget
from stillgood.targets.base import Attempt
from stillgood.targets.messages import Prompt
from stillgood.targets.promptfoo.asking import Asking, output_of_response, with_prompt
from stillgood.text.strings import describe, fingerprint
from stillgood.text.templates import map_texts

_COLOURS = r"\x1b\[[\d;]*m"


class Application(TurnTarget):
    """Goes before a target's class, whose cases then have the variables `prompt`, `options` and `context`."""

    if_none_is_meant = ""

    def asked(self, prompt: Prompt, asking: Asking, options: dict[str, Any]) -> Self:
        """`options` has the provider's `id` and `config`."""
        self._prompt, self._asking, self._options = prompt, asking, options
        self.reads_any_variable, self.variables, self.optional_variables = True, frozenset(), frozenset()
        return self

    def version(self) -> Version:
        """A `config` may hold a key, so only its digest is kept."""
        config = {name: value for name, value in self._options["config"].items() if name != "basePath"}
        asked = {"prompt": self._prompt.parts[0].template.source, **self._asking.texts()}
        digest = {"config": fingerprint(config)} if config else {}
        return Version(model=super().version().model | asked | digest)  # type: ignore[safe-super]

    def require(self, case: Case) -> None:
        self._call_for(case)

    def first_request(self, case: Case) -> Request:
        return Request([Message("user", self._asking.text(self._prompt, case))])

    def likely_key(self, case: Case) -> str | None:
        call = self._call_for(case)
        # Neither an edit to an assertion nor another checkout makes another request.
        call.vars["context"] = call.vars["context"]["vars"]
        call.vars["options"] = self.version().model.get("config")
        return self.reply_key(call)

    async def answer(self, case: Case, caller: Caller) -> Attempt:
        text = self._asking.text(self._prompt, case)
        return with_prompt(Attempt(await self.respond(text, case, caller)), text)

    async def respond(self, text: str, case: Case, caller: Caller) -> Output:
        """Its output for a prompt that is filled in."""
        call = self._call_for(case, expand_env, text)
        return (await self._asking.paced(caller, partial(self.reply, call, caller))).output

    def _call_for(self, case: Case, fill: Callable[[str], str] = str, text: str | None = None) -> Case:
        part = self._prompt.parts[0]
        context = self._asking.variables.context(case) | {
            "prompt": {"raw": part.template.source, "label": part.name}
        }
        text = self._asking.text(self._prompt, case) if text is None else text
        return structs.replace(
            case, vars={"prompt": text, "options": map_texts(self._options, fill), "context": context}
        )


class CallApi(FunctionTarget):
    """A Python function that takes the three in order, whatever it calls them."""

    def require(self, case: Case) -> None:
        pass

    async def call(self, case: Case, run: Callable[[Callable[[], Any]], Awaitable[Any]]) -> Output:
        try:
            response = as_data(await run(partial(self._function, *deepcopy(list(case.vars.values())))))
        except NoVerdict:
            raise
        except Exception as error:
            raise NoVerdict(f"{self._name} raised {describe(error)}") from error
        return output_of_response(response, self._name)


class PythonProvider(Application, CallApi):
    pass


class ExportedPythonProvider(Application, ExportedFunction):
    called_as = CallApi


class JavaScriptProvider(Application, JavaScriptTarget):
    def function(self, file: Path, name: str) -> Function:
        options = map_texts(self._options, expanded_if_set)
        return Function(file, name, adapter=Path(__file__).with_name("provider.mjs"), setup=options)

    def arguments(self, case: Case) -> list[Any]:
        return [case.vars["prompt"], case.vars["context"]]

    def read(self, result: Any) -> Output:
        return output_of_response(None if result is UNDEFINED else result, self._name)


class ExportedJavaScriptProvider(JavaScriptProvider, ExportedJavaScript):
    pass


class ExecProvider(Application, CommandTarget):
    """The three are its last arguments, and its input is empty."""

    async def _run(self, given: bytes, launch: Launch) -> str:
        prompt, *data = msgspec.json.decode(given).values()
        arguments = [*launch.arguments, prompt, *(msgspec.json.encode(each).decode() for each in data)]
        return re.sub(_COLOURS, "", await super()._run(b"", launch._replace(arguments=arguments))).strip()


class ExportedExecProvider(ExecProvider, ExportedCommand):
    pass
