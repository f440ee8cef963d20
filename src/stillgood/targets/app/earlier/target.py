"""A function or a program, run from an export."""

import asyncio
import os
import re
import shutil
from collections.abc import Sequence
from copy import copy
from functools import cached_property, partial
from pathlib import Path
from typing import Self

from stillgood.calls.caller import Caller
from stillgood.calls.node.function import Failure, Function
from stillgood.calls.node.runner import Node
from stillgood.calls.tap.importing import importing_for
from stillgood.calls.tap.relay import sample_relay
from stillgood.checks.base import Setup
from stillgood.core.case import Case
from stillgood.core.chat import Output
from stillgood.core.errors import NoVerdict, SuiteError
from stillgood.store.files import Folder
from stillgood.targets.app.base import AppTarget
from stillgood.targets.app.command import CommandTarget, Launch
from stillgood.targets.app.earlier.export import Edits, Export
from stillgood.targets.app.earlier.process import Worker
from stillgood.targets.app.function import FunctionTarget
from stillgood.targets.app.javascript import JavaScriptTarget

_RUNNERS = re.compile(
    r"python[\d.]*|uv|poetry|pdm|hatch|pipenv|npm|npx|pnpm|yarn|bun|deno|make|just|cargo|go|dotnet"
)
"""Programs that find a project's code by the folder that they run in."""
_PYTHON_ALONE = re.compile(r"\bpython[\d.]* (-\w+ )*?-[A-Za-z]*[IE]")
"""Python with a flag that would keep it from being led to the export."""
_LACKING = frozenset({"ENOENT", "ERR_MODULE_NOT_FOUND", "MODULE_NOT_FOUND"})
"""What an export lacks is no failure of its code, whatever `fails_on` lists."""


class Exported(AppTarget):
    """An application whose code comes from `export`. It has the variables that were set when it was made."""

    is_todays = False

    def _come_from(self, export: Export) -> None:
        self.export, self._variables = export, dict(os.environ)

    def edited(self, edits: Edits) -> Self:
        """The same, from an export that has these edits."""
        other = copy(self)
        other.export = Export(self.export.snapshot, edits)
        vars(other).pop("_worker", None)
        return other

    def check_keys(self, case: Case, setup: Setup) -> frozenset[str]:
        return self.outline.keys | super().check_keys(case, setup)

    def close(self) -> None:
        if worker := vars(self).get("_worker"):
            worker.close()
        self.export.close()


class ExportedFunction(FunctionTarget, Exported):
    """It is loaded in a process of its own, at its first sample."""

    called_as = FunctionTarget
    """The class that calls it there."""

    def __init__(
        self,
        reference: str,
        folder: Folder,
        fails_on: Sequence[str],
        export: Export,
        variables: frozenset[str],
    ) -> None:
        super().__init__(lambda **_: None, fails_on=fails_on, name=reference, folder=folder)
        self._come_from(export)
        self._home = folder.path
        self.variables = variables

    async def _output(self, case: Case, caller: Caller) -> Output:
        seconds = (options := caller.session.options).timeout
        try:
            async with asyncio.timeout(seconds):
                await caller.session.once((self._worker, "load"), partial(self._load, caller))
                with sample_relay() as relay:
                    return await self._worker.ask(case.vars, relay and relay.url, options.offline)
        except TimeoutError:
            raise NoVerdict(f"no result within {seconds:g} s (--timeout)") from None

    async def _load(self, first: Caller) -> None:
        async with importing_for(first, self.tapping):
            with sample_relay() as relay:
                await self._worker.ask(relay and relay.url)

    @cached_property
    def _worker(self) -> Worker:
        setup = self.export.moved(self._name), self.export.place(self._home), self._fails_on, self.called_as
        (here := self.export.place(Path.cwd())).mkdir(parents=True, exist_ok=True)
        return Worker(setup, here, self.export.environment(self._variables))


class ExportedJavaScript(JavaScriptTarget, Exported):
    """It is loaded in a Node process of its own, at its first sample."""

    def __init__(
        self,
        reference: str,
        folder: Folder,
        fails_on: Sequence[str],
        export: Export,
        variables: frozenset[str],
    ) -> None:
        super().__init__(reference, folder, fails_on=fails_on)
        self._come_from(export)
        self.variables = variables
        if not (folder.path / self._file).resolve().is_relative_to(export.snapshot.root):
            raise SuiteError(f"{self._file} is not in the repository.")

    def _is_listed(self, failure: Failure) -> bool:
        return super()._is_listed(failure) and _LACKING.isdisjoint(failure.kinds)

    def edited(self, edits: Edits) -> Self:
        other = super().edited(edits)
        vars(other).pop("_function", None)
        return other

    @cached_property
    def _function(self) -> Function:
        return self.function(self.export.place(self._folder.path / self._file), self._export)

    @cached_property
    def _worker(self) -> Node:
        (home := self.export.place(self._folder.path)).mkdir(parents=True, exist_ok=True)
        return Node(home, self.export.environment(self._variables))


class ExportedCommand(CommandTarget, Exported):
    """Making one raises `SuiteError` where the command might run today's code all the same."""

    def __init__(self, command: Sequence[str], folder: Folder, export: Export) -> None:
        self._command, self._folder, self.caches_answers = list(command), folder, False
        self._come_from(export)
        if not command or _PYTHON_ALONE.search(" ".join(command)) or not self._runs_the_repository():
            raise SuiteError("its command might run today's code. Have it name a file that git tracks.")

    def _launch(self) -> Launch:
        words = [self.export.moved(word) for word in self._command[1:]]
        program = self.export.place(self._program_path())
        return Launch(
            str(program),
            words,
            self.export.place(self._folder.path),
            self.export.environment(self._variables),
        )

    def _program_path(self) -> Path:
        name = self._command[0]
        return Path(self._folder.path / name if "/" in name or os.sep in name else shutil.which(name) or name)

    def _runs_the_repository(self) -> bool:
        program, folder = self._program_path(), self._folder.path.resolve()
        words = [word for item in self._command for word in item.split()]
        programs = words if program.name in ("sh", "bash", "env") else words[:1]
        if any(_RUNNERS.fullmatch(word.rpartition("/")[2]) for word in programs) or any(
            self.export.snapshot.has(folder / word) for word in words
        ):
            return True
        if not program.is_file():
            return False
        with program.open("rb") as file:  # A script that a Python package installed.
            return re.match(rb"#!.*python", file.readline(200)) is not None
