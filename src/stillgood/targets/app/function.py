"""The application's own function."""

import inspect
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from copy import deepcopy
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from stillgood.calls.caller import Caller
from stillgood.calls.data_files import DataFiles
from stillgood.core.case import Case
from stillgood.core.chat import Output
from stillgood.core.errors import NoVerdict, SuiteError
from stillgood.core.run import Version
from stillgood.core.verdict import Verdict
from stillgood.store.files import Folder
from stillgood.targets.app.base import AppTarget
from stillgood.targets.base import Attempt, Outline
from stillgood.targets.results import as_output
from stillgood.text.strings import describe, fingerprint, suggest

if TYPE_CHECKING:
    from stillgood.targets.app.programs.children import Children

_FAILS_ON = "fails_on"


class ListedError(NoVerdict):
    """Carries an exception listed in `fails_on` past the cache."""


class CalledTarget(AppTarget):
    """A function in any language. An error that `fails_on` lists is a failure, and any other no verdict."""

    language: ClassVar[str]

    def __init__(self, name: str, fails_on: Sequence[str | type[BaseException]]) -> None:
        self._name, self._fails_on = name, fails_on
        self._required: Sequence[str] = ()
        self.outline = Outline(frozenset({_FAILS_ON} if fails_on else ()))

    def version(self) -> Version:
        return Version(model={self.language: self._name})

    def require(self, case: Case) -> None:
        for name in self._required:
            if name not in case.vars:
                raise SuiteError(f"{self._name} needs the variable `{name}`. {suggest(name, case.vars)}")

    async def reply(self, case: Case, caller: Caller) -> Attempt:
        try:
            output = await self.run(
                case, caller, self.language, lambda _: self._output(case, caller), times_itself=True
            )
        except ListedError as raised:
            failure = Verdict(_FAILS_ON, "fail", str(raised), key=_FAILS_ON)
            return Attempt(Output(), verdicts=[failure], answered=False)
        return Attempt(output, verdicts=[Verdict(key, "pass", key=key) for key in self.outline.keys])

    @abstractmethod
    async def _output(self, case: Case, caller: Caller) -> Output:
        """The result of one call, with its seconds."""


class FunctionTarget(CalledTarget):
    """Called with the case variables that it names. `fails_on` holds exception types or their names.

    For a function that a suite file names, `name` is that reference and `folder` the suite's.
    `data_files` has what its module read on import.
    """

    language = "python"

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        fails_on: Sequence[str | type[BaseException]] = (),
        cache: bool = False,
        name: str = "",
        folder: Folder | None = None,
        data_files: DataFiles | None = None,
    ) -> None:
        super().__init__(name or getattr(function, "__qualname__", type(function).__name__), fails_on)
        self._function = function
        self._children: dict[bool, Children] = {}
        parameters = inspect.signature(function).parameters.values()
        named = [p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
        self.variables = frozenset(p.name for p in named)
        self._required = [p.name for p in named if p.default is p.empty]
        self.optional_variables = self.variables.difference(self._required)
        self._positional = [p.name for p in named if p.kind is p.POSITIONAL_ONLY]
        self.reads_any_variable = any(p.kind is p.VAR_KEYWORD for p in parameters)
        self._folder, self.caches_answers = folder, cache
        self.data_files = data_files or (DataFiles(Path.cwd()) if cache else None)
        if cache and not self._source:
            raise SuiteError(
                "`cache` needs a function with a name of its own, at the top of a module. Write one."
            )

    def reply_key(self, case: Case) -> str | None:
        return self._source and fingerprint(self._name, self._source, self._arguments(case), *self.changes)

    def sources(self) -> list[Path]:
        from stillgood.targets.app.sources import files_of_reference

        return files_of_reference(self._name, self._folder.path) if self._folder else []

    async def call(self, case: Case, run: Callable[[Callable[[], Any]], Awaitable[Any]]) -> Output:
        """The function's result, where `run` calls it."""
        keywords = self._arguments(case)
        positional = [keywords.pop(name) for name in self._positional if name in keywords]
        try:
            result = await run(partial(self._function, *positional, **keywords))
        except NoVerdict:
            raise
        except Exception as error:
            kind = ListedError if is_listed(error, self._fails_on) else NoVerdict
            raise kind(f"{self._name} raised {describe(error)}") from error
        return as_output(result)

    def children(self, *, offline: bool) -> "Children":
        if offline not in self._children:
            from stillgood.targets.app.programs.children import Children

            self._children[offline] = Children(
                self._folder.path if self._folder else Path.cwd(), offline=offline
            )
        return self._children[offline]

    async def _output(self, case: Case, caller: Caller) -> Output:
        offline = caller.session.options.offline
        with (
            self.children(offline=offline).relayed() if self.tapping else nullcontext(),
            self.data_files.watching() if self.data_files else nullcontext(),
        ):
            output = await self.call(case, caller.run_user_code)
        if output.seconds is None:
            output.seconds = round(caller.code_seconds, 4)
        return output

    @cached_property
    def _source(self) -> str | None:
        from stillgood.targets.app.sources import fingerprint_of_function, fingerprint_of_reference

        if self._folder:
            return fingerprint_of_reference(self._name, self._folder)
        return fingerprint_of_function(self._function)

    def _arguments(self, case: Case) -> dict[str, Any]:
        # Copies keep one sample from changing the next one's input.
        return {
            name: deepcopy(value) if type(value) in (dict, list) else value
            for name, value in case.vars.items()
            if self.reads_any_variable or name in self.variables
        }


def is_listed(error: BaseException, listed: Sequence[str | type[BaseException]]) -> bool:
    """Whether `error` is of a listed type. A name may be bare or dotted: `json.JSONDecodeError`."""
    names = {kind.__name__ for kind in type(error).__mro__}
    return any(
        item.rpartition(".")[2] in names if isinstance(item, str) else isinstance(error, item)
        for item in listed
    )
