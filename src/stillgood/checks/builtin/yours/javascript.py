"""A check that the user writes in JavaScript or TypeScript."""

import json
from typing import Any

from stillgood.calls.caller import Caller
from stillgood.calls.node.function import UNDEFINED, Failure, Function
from stillgood.calls.node.meaning import meaning_of_export
from stillgood.calls.node.references import split_reference
from stillgood.calls.node.runner import Node, node_in
from stillgood.calls.tap.offline import may_call_out, refusing_calls
from stillgood.checks.answer import Answer, Missing
from stillgood.checks.base import Check, Finding, Setup
from stillgood.checks.builtin.yours.arguments import ARGUMENTS, require_arguments
from stillgood.core.case import Case
from stillgood.core.errors import NoVerdict
from stillgood.text.strings import as_text, shorten

__all__ = ["JavaScript"]


class JavaScript(Check):
    """A JavaScript or TypeScript function of your own, plain or async.

    `function` is `file.ts:name`, or a file for its default export. It gets one object, with `output`, `json`,
    `vars`, `expected`, `reasoning`, `calls`, `prompt` and the case's variables; a function whose first
    parameter is `output` gets the text, and then that object. It returns `true` or `false`, a pair like
    `[false, "why"]`, or `{pass, reason}`. A failed `assert` fails. Any other result or throw is an error.

        - javascript: checks.ts:totalsAddUp
    """

    key = "javascript"
    is_decisive = True

    function: str

    def prepare(self, setup: Setup) -> None:
        file, name = split_reference(self.function)
        self._title, self._node = name or file, node_in(setup.folder)
        self._function = Function(setup.folder.locate(file), name)
        self._signature = self._node.load(self._function)

    def admit(self, case: Case) -> None:
        require_arguments(self._title, self._signature.required, case)

    def identity(self, setup: Setup, case: Case) -> list[str]:
        """What the function does, so that a comment or a prompt in its file is no edit."""
        file, name = split_reference(self.function)
        return meaning_of_export(setup.folder.read(file), name)

    async def test(self, answer: Answer) -> Finding:
        given = self._given(answer)
        arguments = [answer.text, given] if self._signature.first == "output" else [given]
        try:
            result = await call_for_check(answer.caller, self._node, self._function, *arguments)
        except Failure as failure:
            if "AssertionError" in failure.kinds and not self.negate:
                return Finding(False, f"{self._title} {failure}")
            raise NoVerdict(f"{self._title} {failure}") from None
        return self._read(result, answer)

    def _given(self, answer: Answer) -> dict[str, Any]:
        """An answer with no JSON fails a function that requires `json`. Any other goes without."""
        given, wanted = dict(answer.case.vars), self._signature.names
        for name in ARGUMENTS.keys() if wanted is None else ARGUMENTS.keys() & wanted:
            try:
                given[name] = ARGUMENTS[name](answer)
            except Missing:
                if name in self._signature.required:
                    raise
        return given

    def _read(self, result: Any, answer: Answer) -> Finding:
        match result:
            case [bool(holds), str() | None as reason] | {
                "pass": bool(holds),
                "reason": str() | None as reason,
            }:
                pass
            case bool(holds) | {"pass": bool(holds)}:
                reason = None
            case _:
                shown = (
                    "undefined" if result is UNDEFINED else shorten(json.dumps(result, ensure_ascii=False))
                )
                raise NoVerdict(f"{self._title} returned {shown}, not true or false")
        return self.finding(
            holds, lambda: reason or f"{self._title} returned {as_text(holds)} for {answer.shown}"
        )


async def call_for_check(caller: Caller, node: Node, function: Function, *arguments: Any) -> Any:
    """As `Node.call`. Offline, a model call is a `NoVerdict`, whatever the function made of it."""
    options = caller.session.options
    if may_call_out(caller):
        return await node.call(function, *arguments, timeout=options.timeout)
    from stillgood.calls.tap.relay import fetch_relay

    async with refusing_calls(caller):
        with fetch_relay() as relay:
            return await node.call(function, *arguments, timeout=options.timeout, relay=relay)
