"""Calls functions in a Node process, which it starts when needed and replaces when it ends."""

import asyncio
import os
import shutil
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

from stillgood.calls.loops import on_engine_loop, wait
from stillgood.calls.node.function import Failure, Function
from stillgood.calls.node.process import Interrupted, Process
from stillgood.calls.node.signature import Signature, signature_of
from stillgood.calls.options import ON_IMPORT
from stillgood.core.errors import SuiteError
from stillgood.store.files import Folder, read_bytes, shown

T = TypeVar("T")

_MOST_ALONE = 8

_by_folder: dict[Path, "Node"] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_by_folder.clear)  # Those processes are the parent's.


class Node:
    """It runs in `folder`. With an `environment` of its own it is earlier code, whose output is not shown."""

    def __init__(self, folder: Path, environment: Mapping[str, str] | None = None) -> None:
        if (program := shutil.which("node")) is None:
            raise SuiteError(
                "JavaScript needs Node.js 20 or later, and no `node` is on the PATH. Install it."
            )
        self._program, self._folder, self._environment = program, folder, environment
        self._shared: Process | None = None
        self._seen: dict[Path | None, object] = {}
        """The content of each file that was loaded, and under None the environment."""
        self._signatures: dict[str, Signature] = {}
        self._room_alone = asyncio.Semaphore(_MOST_ALONE)

    async def call(self, function: Function, *arguments: Any, timeout: float, relay: Any = None) -> Any:
        """Its result, from any loop. Raises `Failure`."""
        calling = self.attempt(
            lambda process: process.call(function, arguments, timeout=timeout, relay=relay)
        )
        return (await on_engine_loop(calling)).value

    def call_now(self, function: Function, *arguments: Any, relay: Any = None) -> Any:
        """The same while a suite is being read, so it blocks and raises `SuiteError`."""
        return self._now(function, arguments, relay)

    def load(self, function: Function, relay: Any = None, files: Iterable[Path] = ()) -> Signature:
        """Raises `SuiteError` unless it can be called.

        The process is replaced if the environment, its file or those other `files` have changed since.
        """
        own = [function.file] if function.body is None else []
        state: dict[Path | None, object] = {path: read_bytes(path) for path in {*own, *files}}
        state[None] = dict(os.environ, PYTEST_CURRENT_TEST="")
        if any(self._seen.get(part, now) != now for part, now in state.items()):
            self.close()
        self._seen |= state
        if function.key not in self._signatures:
            self._signatures[function.key] = signature_of(self._now(function, None, relay))
        return self._signatures[function.key]

    async def attempt(self, work: Callable[[Process], Awaitable[T]]) -> T:
        """The result of `work`. If the process ends under it, it is done again in one of its own."""
        while True:
            if not self._shared or self._shared.has_ended:
                self._shared = self._start()
            try:
                return await work(self._shared)
            except Interrupted as interruption:
                if interruption.is_suspect:
                    break
        async with self._room_alone:
            with closing(self._start()) as alone:
                try:
                    return await work(alone)
                except Interrupted as interruption:
                    raise interruption.cause from None

    def close(self) -> None:
        """A later call starts another process, which reads the code anew."""
        self._seen.clear()
        self._signatures.clear()
        if self._shared:
            self._shared.close()

    def _start(self) -> Process:
        own = self._environment
        return Process(self._program, self._folder, own or os.environ, quiet=own is not None)

    def _now(self, function: Function, arguments: Sequence[Any] | None, relay: Any) -> Any:
        timeout = ON_IMPORT.options.timeout
        calling = self.attempt(
            lambda process: process.call(function, arguments, timeout=timeout, relay=relay)
        )
        try:
            return wait(calling).value
        except Failure as failure:
            self.close()  # Node remembers a module that failed, which may be mended.
            what = shown(function.file) if function.body is None else "the JavaScript"
            raise SuiteError(f"{what} {failure.reason}", failure.where) from None


def node_in(folder: Folder) -> Node:
    """The one that the suites of a folder share."""
    if folder.path not in _by_folder:
        _by_folder[folder.path] = Node(folder.path)
    return _by_folder[folder.path]


def close_nodes() -> None:
    """Have users' JavaScript loaded anew."""
    for node in _by_folder.values():
        node.close()
