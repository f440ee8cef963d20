"""A program in any language: variables as JSON on its input, the answer on its output."""

import asyncio
import os
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from stillgood.calls.caller import Caller
from stillgood.calls.loops import on_commands_loop
from stillgood.calls.session import Session
from stillgood.calls.tap.relay import sample_relay
from stillgood.calls.user_code import kill
from stillgood.core import limits
from stillgood.core.case import Case
from stillgood.core.chat import Output
from stillgood.core.errors import NoVerdict, SuiteError
from stillgood.core.run import Version
from stillgood.models.http import Http
from stillgood.store.files import Folder
from stillgood.targets.app.base import AppTarget
from stillgood.targets.app.programs.fallbacks import Environments
from stillgood.targets.app.programs.watchdog import watched
from stillgood.targets.app.sources import files_of_command, fingerprint_of_command
from stillgood.targets.base import Attempt, output_of
from stillgood.text.strings import as_text, fingerprint, shorten
from stillgood.text.templates import has_template

_ERROR_BYTES = 4096


class Launch(NamedTuple):
    """How a program is started."""

    program: str
    arguments: list[str]
    folder: Path
    variables: Mapping[str, str]


class CommandTarget(AppTarget):
    """It runs in the suite's folder, with no shell."""

    reads_any_variable = True

    def __init__(self, command: Sequence[str], folder: Folder, *, cache: bool) -> None:
        if not command:
            raise SuiteError("`command` is empty. Write it like [node, app.js].")
        if has_template(command):
            raise SuiteError(
                "a command takes no templates. Read the case's variables as JSON from its input."
            )
        beside = os.sep in command[0] or "/" in command[0]
        program = shutil.which(str(folder.path / command[0]) if beside else command[0])
        if program is None:
            raise SuiteError(
                f"cannot run `{command[0]}`. Check its path, and give each argument as an item of the list."
            )
        self._command, self._program, self._folder = list(command), program, folder
        self.caches_answers = cache
        folder.used.update(filter(os.path.isfile, (folder.path / item for item in command)))

    def version(self) -> Version:
        return Version(model={"command": shorten(" ".join(self._command), 200)})

    def reply_key(self, case: Case) -> str:
        return fingerprint(self._source, case.vars, *self.changes)

    async def reply(self, case: Case, caller: Caller) -> Attempt:
        async def send(_http: Http) -> Output:
            with sample_relay() as relay:
                launch = self._launch()
                if relay:
                    launch = self._leading_to(relay.url, launch, caller.session)
                given = (as_text(case.vars) + "\n").encode()
                return output_of(await on_commands_loop(self._run(given, launch)))

        return Attempt(await self.run(case, caller, "command", send))

    def sources(self) -> list[Path]:
        return files_of_command(self._command, self._folder.path)

    def _launch(self) -> Launch:
        return Launch(self._program, self._command[1:], self._folder.path, os.environ)

    def _leading_to(self, relay: str, launch: Launch, session: Session) -> Launch:
        command, offline = [launch.program, *launch.arguments], session.options.offline
        variables = self._environments.relayed(
            command, launch.folder, launch.variables, relay, offline=offline, note=session.note
        )
        return launch._replace(variables=variables)

    @cached_property
    def _environments(self) -> Environments:
        return Environments(self._folder.path)

    @cached_property
    def _source(self) -> str:
        return fingerprint_of_command(self._command, self._folder.path)

    async def _run(self, given: bytes, launch: Launch) -> str:
        name, pipe = self._command[0], asyncio.subprocess.PIPE
        try:
            process = await asyncio.create_subprocess_exec(
                launch.program,
                *launch.arguments,
                cwd=launch.folder,
                env=launch.variables,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                start_new_session=True,
            )
        except OSError as error:
            raise NoVerdict(f"cannot run {name}: {error.strerror}") from None
        assert process.stdin and process.stdout and process.stderr
        complaint = asyncio.create_task(_last_bytes(process.stderr))
        try:
            with watched(process.pid):
                process.stdin.write(given)
                process.stdin.close()
                answer = await _all_bytes(process.stdout, name)
                code, said = await process.wait(), await complaint
        except BaseException:
            kill(process)
            # Its pipes close only once they are read to the end, which a child that got away could prevent.
            rest = asyncio.gather(process.stdout.read(), complaint, process.wait(), return_exceptions=True)
            with suppress(TimeoutError):
                await asyncio.wait_for(rest, 1)
            raise
        if code:
            last_words = " ".join(said.decode(errors="replace").split())[-300:]
            raise NoVerdict(f"{name} exited with {code}: {last_words}".rstrip(": "))
        if not answer.strip():
            raise NoVerdict(f"{name} printed nothing. Print the answer on its standard output.")
        try:
            return answer.decode("utf-8-sig").replace("\r\n", "\n").removesuffix("\n")
        except UnicodeDecodeError:
            raise NoVerdict(f"what {name} printed is not UTF-8") from None


async def _all_bytes(stream: asyncio.StreamReader, name: str) -> bytes:
    try:
        await stream.readexactly(limits.ANSWER_BYTES + 1)
    except asyncio.IncompleteReadError as ended:
        return ended.partial
    raise NoVerdict(f"{name} printed more than {limits.ANSWER_BYTES // limits.MEGABYTE} MB")


async def _last_bytes(stream: asyncio.StreamReader) -> bytes:
    tail = b""
    while chunk := await stream.read(65536):
        tail = (tail + chunk)[-_ERROR_BYTES:]
    return tail
