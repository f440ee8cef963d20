"""The JavaScript and Python that a promptfoo config holds or names."""

import re
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from copy import deepcopy
from functools import cached_property, partial
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from stillgood.calls.options import ON_IMPORT
from stillgood.calls.tap.offline import refusing_early_calls, run_unless_it_calls_out
from stillgood.core.errors import NoVerdict, SuiteError, Where
from stillgood.store.files import Folder
from stillgood.text.strings import describe

if TYPE_CHECKING:
    from stillgood.calls.caller import Caller

FILE = "file://"
_SCRIPT = r"(?:file://)?(.+?\.(?:[cm]?[jt]s|py))(?::([\w.]+))?"
_IS_A_FUNCTION = r"(?:async\s*)?(?:\(.*?\)\s*=>|function\s*\(.*?\))"


class Raised(NoVerdict):
    """The user's code threw. The message has no subject."""


class Reference(NamedTuple):
    """A function in a file. With no `name`, it has the usual one."""

    file: str
    name: str

    @property
    def is_python(self) -> bool:
        return self.file.endswith(".py")


def reference_in(text: Any, *, bare: bool = False) -> Reference | None:
    """What `file://checks.js:name` names. Where a path may be `bare`, it needs no `file://`."""
    is_path = isinstance(text, str) and (bare or text.startswith(FILE))
    found = re.fullmatch(_SCRIPT, text) if is_path else None
    return Reference(found[1], found[2] or "") if found else None


class JavaScript:
    """One function, loaded at once so that a fault in it is found before any call."""

    def __init__(self, folder: Folder, file: Path, **details: Any) -> None:
        from stillgood.calls.node.function import Function
        from stillgood.calls.node.runner import node_in

        self._node, self._function = node_in(folder), Function(file, **details)
        self._node.load(self._function)

    def call_now(self, *arguments: Any) -> Any:
        if not ON_IMPORT.options.offline:
            return _defined(self._node.call_now(self._function, *arguments))
        from stillgood.calls.tap.relay import fetch_relay

        with refusing_early_calls(elsewhere=True), fetch_relay() as relay:
            return _defined(self._node.call_now(self._function, *arguments, relay=relay))

    async def call(self, caller: "Caller", *arguments: Any) -> Any:
        from stillgood.calls.node.function import Thrown
        from stillgood.checks.builtin.yours.javascript import call_for_check

        try:
            return _defined(await call_for_check(caller, self._node, self._function, *arguments))
        except Thrown as error:
            raise Raised(str(error)) from None


def _defined(result: Any) -> Any:
    return None if result is msgspec.UNSET else result


class Python:
    """One function. It gets copies and returns plain data, as it would in a process of its own."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def call_now(self, *arguments: Any) -> Any:
        import asyncio
        from inspect import iscoroutine

        with refusing_early_calls(elsewhere=False) if ON_IMPORT.options.offline else nullcontext():
            try:
                result = self._function(*deepcopy(arguments))
                return as_data(asyncio.run(result) if iscoroutine(result) else result)
            except (Exception, SystemExit) as error:
                raise SuiteError(f"{self._title} raised {describe(error)}") from None

    async def call(self, caller: "Caller", *arguments: Any) -> Any:
        try:
            return as_data(
                await run_unless_it_calls_out(caller, partial(self._function, *deepcopy(arguments)))
            )
        except NoVerdict:
            raise
        except Exception as error:
            raise Raised(f"raised {describe(error)}") from None

    @cached_property
    def _title(self) -> str:
        return str(getattr(self._function, "__name__", "the function"))


Script = JavaScript | Python


def as_data(result: Any) -> Any:
    def converted(value: Any) -> Any:
        return value.item() if hasattr(value, "item") else vars(value)  # NumPy's numbers; any other object.

    return msgspec.to_builtins(result, enc_hook=converted)


def open_script(reference: Reference, folder: Folder, usual_name: str, adapter: Path | None = None) -> Script:
    """`usual_name` is that of a Python function. JavaScript's is the default export."""
    folder.read(reference.file)
    folder, file = folder.runnable(reference.file)
    if reference.is_python:
        from stillgood.store.user_code import load_function

        return Python(load_function(f"{file}:{reference.name or usual_name}", folder))
    return JavaScript(folder, folder.locate(file), name=reference.name, adapter=adapter)


def inline_javascript(
    body: str, parameters: Sequence[str], folder: Folder, where: Where | None, adapter: Path | None = None
) -> JavaScript:
    file = Path(where.file).absolute() if where else folder.path / "promptfooconfig.yaml"
    line = (where and where.line) or 1
    return JavaScript(folder, file, body=body, parameters=tuple(parameters), line=line, adapter=adapter)


def inline_python(code: str, where: Where | None) -> Python:
    """One line is an expression, and several are a function's body."""
    import json
    import math

    body = code if "\n" in code else f"return {code}"
    scope: dict[str, Any] = {"json": json, "math": math}
    try:
        exec(compile(f"def assertion(output, context):\n{indent(body, '    ')}", "<python>", "exec"), scope)
    except SyntaxError as error:
        raise SuiteError(f"its Python is broken: {error.msg}.", where) from None
    return Python(scope["assertion"])


def open_transform(code: str, folder: Folder, where: Where | None, subject: str = "output") -> Script:
    """A `transform`: a file, an expression on one line, or a function's body."""
    if reference := reference_in(code):
        return open_script(reference, folder, "get_transform")
    return inline_javascript(code if "\n" in code else f"return {code}", (subject, "context"), folder, where)


def open_expression(code: str, parameters: Sequence[str], folder: Folder, where: Where | None) -> Script:
    """An option of the `http` provider: a file, an expression, or a function that is written out."""
    if reference := reference_in(code):
        return open_script(reference, folder, "get_transform")
    call = f"({', '.join(parameters)})" if re.match(_IS_A_FUNCTION, code := code.strip()) else ""
    return inline_javascript(f"return ({code}\n){call}", parameters, folder, where)
