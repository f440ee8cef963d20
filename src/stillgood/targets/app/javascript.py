"""A function in a long-lived Node process."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

from stillgood.calls.caller import Caller
from stillgood.calls.conversation_ids import is_id
from stillgood.calls.node.function import UNDEFINED, Failure, Function
from stillgood.calls.node.process import Interrupted, Mixed, Process, Reply
from stillgood.calls.node.references import split_reference
from stillgood.calls.node.runner import Node, node_in
from stillgood.calls.node.signature import Signature
from stillgood.calls.tap.importing import importing_for, while_importing_elsewhere
from stillgood.calls.tap.relay import fetch_relay
from stillgood.calls.tap.tap import Tap
from stillgood.calls.tap.workers import current_tap
from stillgood.core.case import Case
from stillgood.core.chat import Output
from stillgood.core.errors import CallError, NoVerdict
from stillgood.core.settings import Budget
from stillgood.store.files import Folder
from stillgood.targets.app.function import CalledTarget, ListedError
from stillgood.targets.app.javascript_sources import files_of_script, without_optional
from stillgood.targets.app.sources import fingerprint_of_files
from stillgood.targets.conversations import CONVERSATION_ID, MESSAGES
from stillgood.targets.results import as_output, with_conversation
from stillgood.text.strings import fingerprint

_TAKING_TURNS = (
    "The cases seem to share their model calls, so they were run one at a time. "
    "Await each call, and wrap a shared queue's jobs in `AsyncResource.bind`."
)


class JavaScriptTarget(CalledTarget):
    """Called with one object of the case's variables. `fails_on` holds the names or codes of errors."""

    language = "javascript"
    reads_any_variable = True

    def __init__(
        self, reference: str, folder: Folder, *, fails_on: Sequence[Any] = (), cache: bool = False
    ) -> None:
        super().__init__(reference, fails_on)
        self._file, self._export = split_reference(reference)
        self._folder, self.caches_answers = folder, cache
        self._signature = Signature()

    def function(self, file: Path, name: str) -> Function:
        return Function(file, name, adapter=Path(__file__).with_suffix(".mjs"))

    def arguments(self, case: Case) -> list[Any]:
        return [case.vars]

    def read(self, result: Any) -> Output:
        match result:
            case {"$answer": answer, "$conversation": conversation}:
                return with_conversation(answer, conversation)
            case {"$body": str(body), "$type": str(content_type)}:
                return _read_body(body, content_type)
        if result is None or result is UNDEFINED:
            nothing = "null" if result is None else "undefined"
            raise NoVerdict(f"{self._name} returned {nothing}. Return the answer.")
        return as_output(result)

    def loaded(self, budget: Budget) -> Self:
        """Import it now, so that a fault in it is a `SuiteError` before any call."""
        self._folder.used.update(self.sources())
        with while_importing_elsewhere(self.tapping, self._folder.path, budget), fetch_relay() as relay:
            self._signature = self._worker.load(self._function, relay, self._sources)
        self.variables = self._signature.names or frozenset()
        self._required = without_optional(self._signature.required, self._sources)
        self.optional_variables = self.variables.difference(self._required)
        return self

    @cached_property
    def reads_conversation(self) -> bool | None:
        if self._signature.names is None:
            return super().reads_conversation
        return not self._signature.names.isdisjoint((MESSAGES, CONVERSATION_ID))

    def reply_key(self, case: Case) -> str:
        return fingerprint(self._name, self._source, self.arguments(case), *self.changes)

    def sources(self) -> list[Path]:
        return self._sources

    async def _output(self, case: Case, caller: Caller) -> Output:
        try:
            reply = await self._worker.attempt(partial(self._call, case, caller))
        except Failure as failure:
            raise (ListedError if self._is_listed(failure) else NoVerdict)(
                f"{self._name} {failure}"
            ) from None
        output = self.read(reply.value)
        output.seconds = output.seconds or round(reply.seconds, 4)
        return output

    async def _call(self, case: Case, caller: Caller, process: Process) -> Reply:
        session, function, arguments = caller.session, self._function, self.arguments(case)
        await session.once((process, function.key), partial(self._load, caller, process))
        try:
            async with process.turn() as is_alone:
                if isinstance(tap := current_tap.get(), Tap):
                    tap.start_over()  # An earlier attempt may have been interrupted.
                with fetch_relay() as relay:
                    timeout = session.options.timeout
                    return await process.call(
                        function, arguments, timeout=timeout, relay=relay, may_mix=not is_alone
                    )
        except Interrupted as interruption:
            if is_mixed := isinstance(interruption, Mixed):
                session.note(_TAKING_TURNS)
            if (interruption.is_suspect or is_mixed) and self._may_keep(case):
                raise interruption.cause from None  # It would be given the turn a second time.
            raise

    def _may_keep(self, case: Case) -> bool:
        """Whether the case is a turn of a conversation that the function may keep by its id."""
        names = self._signature.names
        return is_id(case.vars.get(CONVERSATION_ID)) and (names is None or CONVERSATION_ID in names)

    async def _load(self, first: Caller, process: Process) -> None:
        async with importing_for(first, self.tapping):
            with fetch_relay() as relay:
                try:
                    await process.call(
                        self._function, None, timeout=first.session.options.timeout, relay=relay
                    )
                except Failure as failure:  # It is no failure of a case, whatever `fails_on` lists.
                    raise Failure(failure.reason, failure.where) from None

    def _is_listed(self, failure: Failure) -> bool:
        listed = (str(item).rpartition(".")[2] for item in self._fails_on)
        return not set(failure.kinds).isdisjoint(listed)

    @cached_property
    def _worker(self) -> Node:
        return node_in(self._folder)

    @cached_property
    def _function(self) -> Function:
        return self.function(self._folder.locate(self._file), self._export)

    @cached_property
    def _sources(self) -> list[Path]:
        return files_of_script(self._folder.path / self._file, self._folder.path)

    @cached_property
    def _source(self) -> str:
        return fingerprint_of_files(self._sources, self._folder.path)


def _read_body(body: str, content_type: str) -> Output:
    """As an endpoint's reply is read."""
    from stillgood.targets.app.http_replies import reader_for

    reader = reader_for(None, {"content-type": content_type})
    try:
        reader.feed(body.encode())
        return reader.finish()
    except CallError as error:  # It would be retried, and the function may have side effects.
        raise NoVerdict(str(error)) from None
