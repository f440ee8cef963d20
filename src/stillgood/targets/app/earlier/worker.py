"""The process in which a function of an export is called. Orders and replies are pickled, on its pipes."""

import asyncio
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import IO, Any, NoReturn

from stillgood.calls.caller import Caller, current_sample
from stillgood.calls.loops import wait
from stillgood.calls.tap import remote
from stillgood.calls.user_code import UserCode, carry_into_threads
from stillgood.core.case import Case
from stillgood.core.chat import Output
from stillgood.core.errors import NoVerdict, SuiteError
from stillgood.store.files import Folder
from stillgood.store.user_code import load_function
from stillgood.targets.app.function import FunctionTarget, ListedError

_NEVER = 365 * 86400
"""The parent keeps the time."""


class _NoSession(Caller):
    """Keeps `Conversation` and `expect` from opening a session here, outside the run's budget."""

    def __init__(self) -> None:
        pass

    def __getattr__(self, name: str) -> NoReturn:
        raise NoVerdict("it asks a model through stillgood itself, which needs a baseline")


def _load(reference: str, folder: Path, fails_on: list[str], kind: type[FunctionTarget]) -> FunctionTarget:
    function = load_function(reference, Folder(folder))
    place, export = reference.rpartition(":")[0].strip(), os.environ["STILLGOOD_EXPORT"]
    file = folder / place if place.endswith(".py") else Path(sys.modules[place].__file__ or "")
    if not file.resolve().is_relative_to(export):
        raise SuiteError(f"{place} is not in the repository.")
    return kind(function, fails_on=fails_on, name=reference)


async def _answer(
    target: FunctionTarget, code: UserCode, variables: dict[str, Any], relay: str | None, offline: bool
) -> Output:
    async def run(function: Callable[[], Any]) -> Any:
        tapped = target.children(offline=offline).through(relay) if relay else nullcontext()
        with tapped, current_sample.holding(_NoSession()):
            result, seconds = await code.run(function)
        times.append(round(seconds, 4))
        return result

    times: list[float] = []
    target.require(case := Case(vars=variables))
    try:
        output = await target.call(case, run)
    except ListedError as error:
        # What the export lacks is no failure of the code, whatever `fails_on` lists.
        if isinstance(error.__cause__, ImportError | FileNotFoundError):
            raise NoVerdict(str(error)) from None
        raise
    output.seconds = output.seconds or times[0]
    return output


async def _serve(target: FunctionTarget, orders: IO[bytes], reply: Callable[[object], None]) -> None:
    async def attend(number: int, *order: Any) -> None:
        try:
            reply((number, await _answer(target, code, *order)))
        except ListedError as error:
            reply((number, error))
        except (NoVerdict, SuiteError) as error:
            reply((number, NoVerdict(str(error))))

    code = UserCode(_NEVER)
    async with asyncio.TaskGroup() as tasks:
        while True:
            tasks.create_task(attend(*await asyncio.to_thread(_next_order, orders)))


def _next_order(orders: IO[bytes]) -> Any:
    try:
        return pickle.load(orders)
    except EOFError:
        os._exit(0)  # The parent is gone, and the application's threads must not outlive it.


def _reply(replies: IO[bytes], message: object) -> None:
    replies.write(pickle.dumps(message))
    replies.flush()


def main() -> None:
    orders, reply = os.fdopen(os.dup(0), "rb"), partial(_reply, os.fdopen(os.dup(1), "wb"))
    # What the application reads and prints must not mix with these.
    for stream in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    remote.start()
    carry_into_threads(current_sample.ticket)
    setup, (number, relay) = _next_order(orders), _next_order(orders)
    try:
        with remote.through(relay) if relay else nullcontext():
            target = _load(*setup)
    except SuiteError as error:
        reply((None, str(error)))
    else:
        reply((number, Output()))
        wait(_serve(target, orders, reply))


if __name__ == "__main__":
    main()
