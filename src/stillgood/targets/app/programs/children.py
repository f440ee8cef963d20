"""Leads the model calls of the processes that a function starts to its sample's relay."""

import inspect
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, cached_property, partial
from multiprocessing.process import BaseProcess
from pathlib import Path
from subprocess import Popen
from typing import TYPE_CHECKING, Any

from stillgood.calls.tap.hooks.wrapping import wrap
from stillgood.calls.tap.workers import Receiver, Worker, current_tap

if TYPE_CHECKING:
    from stillgood.targets.app.programs.fallbacks import Environments

_running: dict[Receiver | None, tuple["Children", Callable[[Worker], str]]] = {}
"""By each sample's tap, its function's children and what gives one of them an address."""


class Children:
    """Those of one function, whose project is around `folder`."""

    def __init__(self, folder: Path, *, offline: bool) -> None:
        self.folder, self.offline = folder, offline
        _install()

    @contextmanager
    def relayed(self) -> Iterator[None]:
        """A sample's block. Most start no process, and need no relay."""

        def open_relay(child: Worker) -> str:
            from stillgood.calls.tap.relay import sample_relay

            relay = closing.enter_context(sample_relay(child))
            assert relay
            return relay.url

        with ExitStack() as closing, self._addressed_by(open_relay):
            yield

    @contextmanager
    def through(self, url: str) -> Iterator[None]:
        """In another process, a block whose calls go to the relay at `url`, as those of its children do."""
        from stillgood.calls.tap import remote

        with remote.through(url), self._addressed_by(lambda _: url):
            yield

    @cached_property
    def environments(self) -> "Environments":
        from stillgood.targets.app.programs.fallbacks import Environments

        return Environments(self.folder)

    @contextmanager
    def _addressed_by(self, address: Callable[[Worker], str]) -> Iterator[None]:
        _running[tap := current_tap.get()] = self, address
        try:
            yield
        finally:
            del _running[tap]


class _Child(Worker):
    def __init__(self, process: Popen[Any] | BaseProcess) -> None:
        self.thread, self._process = None, process

    def is_at_work(self) -> bool:
        if isinstance(self._process, BaseProcess):
            with suppress(ValueError):  # It was closed.
                return self._process.is_alive()
            return False
        # To poll would take the exit code from asyncio. One that could not start has no id.
        return bool(getattr(self._process, "pid", None)) and self._process.returncode is None


@cache
def _install() -> None:
    wrap(Popen, "__init__", _start_program)
    wrap(BaseProcess, "start", _start_python)


def _start_program(start: Callable[..., None], process: Popen[Any], *given: Any, **named: Any) -> None:
    """asyncio and `os.popen` start theirs this way too."""
    if not (running := _running.get(current_tap.get())):
        return start(process, *given, **named)
    children, address = running
    call = inspect.signature(start).bind(process, *given, **named)
    folder, own = call.arguments.get("cwd") or ".", call.arguments.get("env")
    variables = os.environ if own is None else own
    call.arguments["env"] = children.environments.relayed(
        _words_of(call.arguments["args"]),
        Path(os.fsdecode(folder)).absolute(),
        {os.fsdecode(name): os.fsdecode(value) for name, value in variables.items()},
        address(_Child(process)),
        offline=children.offline,
    )
    return start(*call.args, **call.kwargs)


def _words_of(command: Any) -> list[str]:
    if isinstance(command, str | bytes | os.PathLike):
        return os.fsdecode(command).split()
    return list(map(os.fsdecode, command)) if isinstance(command, list | tuple) else []


def _start_python(start: Callable[[BaseProcess], None], process: BaseProcess) -> None:
    """Whether it is forked or spawned, the child gets the process object, and calls its `run`."""
    if running := _running.get(current_tap.get()):
        children, address = running
        url = address(_Child(process))
        vars(process)["run"] = partial(_run_through, url, children.folder, children.offline, process)
    start(process)


def _run_through(url: str, folder: Path, offline: bool, process: BaseProcess) -> None:
    from stillgood.calls.tap import remote

    remote.start()
    with Children(folder, offline=offline).through(url):
        type(process).run(process)
