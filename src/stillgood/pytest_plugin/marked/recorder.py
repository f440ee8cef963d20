"""Sees the application's own model calls at the HTTP layer, and records or replays them."""

import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import pytest
from msgspec import Struct
from vcr.cassette import Cassette
from vcr.filters import decode_response
from vcr.record_mode import RecordMode

from stillgood.core.chat import Message, Output, Usage
from stillgood.core.errors import SuiteError
from stillgood.core.progress import Progress
from stillgood.core.run import Sample
from stillgood.models.wire.exchanges import answer_in, prompt_in, service_called
from stillgood.pytest_plugin.marked.execution import Execution
from stillgood.pytest_plugin.showing import drawn
from stillgood.reports.summary import answer_text
from stillgood.reports.terminal.screen import Screen
from stillgood.store.files import shown
from stillgood.store.recordings import Exchange, read_recording, write_recording
from stillgood.text.privacy import hide_data, keys, mask
from stillgood.text.strings import fingerprint, shorten

_MOST_SHOWN = 5
_NO_SERVICE = (401, 402, 403, 404, 408, 429)


class _Call(Struct):
    """A request that is recognised as a model call."""

    service: str
    path: str
    body: dict[str, Any]

    @property
    def key(self) -> str:
        return fingerprint(self.path, self.body)

    @property
    def about(self) -> str:
        return shorten(mask("".join(message.content for message in prompt_in(self.body)[-1:])), 120)


def _model_call(request: Any) -> _Call | None:
    if request.method != "POST" or not isinstance(request.body, bytes):
        return None
    try:
        body = msgspec.json.decode(request.body)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
    service = service_called(request.path, body)
    return _Call(service, request.path, body) if service else None


class _Tap(Cassette):  # type: ignore[misc]
    """Leaves matching and storing to the recorder. Other requests than model calls pass through."""

    recorder: "Recorder"

    def can_play_response_for(self, request: Any) -> bool:
        return self.recorder.mode == "replay" and _model_call(request) is not None

    def play_response(self, request: Any) -> dict[str, Any]:
        return self.recorder.replay(request)


class _Tape:
    """The calls of one test, or of one fixture that outlives its test."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.index = 0
        self.calls: list[Exchange] | None = None


class Recorder:
    """Watches, records or replays one marked test at a time, and counts its calls in `progress`."""

    def __init__(self, mode: str, progress: Progress) -> None:
        self.mode = mode
        self.fault = ""
        """Why this sample shows nothing, whatever the application made of it: a miss, or an outage."""
        self._outage = ""
        self._progress = progress
        self._tap: Any = None
        self._tapes: list[_Tape] = []
        self._seen: list[tuple[list[Message], Output]] = []

    def replays_only(self, item: pytest.Item, votes: range, samples: int) -> bool:
        """Whether all that is recorded for the test belongs to the votes with these indices."""
        try:
            calls = read_recording(_test_path(item)) if self.mode == "replay" else []
        except SuiteError:
            return False  # The first call reports it.
        return bool(calls) and all(call.sample // samples in votes for call in calls)

    @contextmanager
    def watching(self, item: pytest.Item, execution: Execution) -> Iterator[None]:
        self._tapes = self._tapes or [_Tape(_test_path(item))]
        self._tapes[0].index, self._execution = execution.sample.index, execution
        self.fault, self._outage, self._seen = "", "", []
        only_models = lambda request: request if _model_call(request) else None  # noqa: E731
        with _Tap.use(
            path="", persister=_NoFile, record_mode=RecordMode.ALL, before_record_request=only_models
        ) as tap:
            tap.recorder, self._tap = self, tap
            try:
                yield
                self._drain()
            finally:
                self._tap = None

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: "pytest.FixtureDef[Any]", request: Any
    ) -> Generator[None, object, object]:
        """A wider fixture has a recording of its own, since any of its tests may be the one to set it up."""
        if self._tap is None or fixturedef.scope == "function":
            return (yield)
        name = f"fixture {fixturedef.argname} {request.param_index} {request.node.nodeid.partition('::')[2]}"
        shared = request.node.path.is_dir()
        owner = request.node.path / "conftest" if shared else request.node.path
        self._drain()
        self._tapes.append(_Tape(_path_for(owner, name.strip())))
        try:
            return (yield)
        finally:
            self._drain()
            self._write(self._tapes.pop())

    def replay(self, request: Any) -> dict[str, Any]:
        call, tape = _model_call(request), self._tapes[-1]
        assert call
        try:
            if tape.calls is None:
                tape.calls = read_recording(tape.path)
            wanted = tape.index, call.key
            found = next((each for each in tape.calls if (each.sample, each.request) == wanted), None)
            if found is None:
                raise SuiteError(
                    f"{shown(tape.path)} has no answer for sample {tape.index} of the request "
                    f'"{call.about}". Record it with --stillgood-calls=record.'
                )
        except SuiteError as error:
            self.fault = self.fault or str(error)
            # The SDKs would retry an exception, but not this.
            return _response(400, "application/json", msgspec.json.encode({"error": {"message": str(error)}}))
        tape.calls.remove(found)
        self._see(call, found.reply, cached=True)
        return _response(200, found.content_type, found.reply.encode())

    def collect(self) -> None:
        """Put what was seen so far on the sample."""
        self._drain()
        self.fault = self.fault or self._outage
        if not self._seen:
            return
        execution, outputs = self._execution, [output for _, output in self._seen]
        sample, (execution.prompt, last) = execution.sample, self._seen[-1]
        sample.answer, sample.calls, sample.served = last.text, last.calls, last.served
        sample.cached = self.mode == "replay"
        sample.usage = sum((output.usage for output in outputs if output.usage), Usage())
        costs = [output.usd for output in outputs if output.usd is not None]
        sample.usd = sum(costs) if len(costs) == len(outputs) else None
        seen = list(self._seen)
        execution.calls = lambda: drawn(lambda screen: _show(seen, screen))

    def save(self, *, whole: bool) -> None:
        """End the test. One that did not run `whole` leaves its earlier recording as it was."""
        tape = self._tapes.pop()
        if whole or not tape.path.exists():
            self._write(tape)

    def _write(self, tape: _Tape) -> None:
        if self.mode == "record" and tape.calls:
            write_recording(tape.path, tape.calls)

    def _drain(self) -> None:
        tape = self._tapes[-1]
        while self._tap.data:
            request, response = self._tap.data.pop(0)
            call, response = _model_call(request), decode_response(response)
            assert call
            keys.add_credentials([*request.headers.items(), *request.query])
            reply, status = response["body"]["string"].decode(errors="replace"), response["status"]["code"]
            is_outage = status >= 500 or status in _NO_SERVICE
            self._outage = f"its last model call was answered with HTTP {status}" if is_outage else ""
            if status >= 300:
                error = Output(f"HTTP {status}: {keys.hide_in_error(reply)}", usd=0.0)
                self._seen.append((hide_data(prompt_in(call.body)), error))
                continue
            key, call.body, reply = call.key, hide_data(call.body), hide_data(reply)
            self._see(call, reply, cached=False)
            kinds = (
                value[0] for name, value in response["headers"].items() if name.lower() == "content-type"
            )
            tape.calls = tape.calls or []
            tape.calls.append(Exchange(tape.index, key, call.about, next(kinds, "application/json"), reply))

    def _see(self, call: _Call, reply: str, *, cached: bool) -> None:
        output = answer_in(call.service, call.path, call.body, reply)
        self._progress.target.made += not cached
        self._progress.target.add(output, cached=cached)
        self._seen.append((prompt_in(call.body), output))


class _NoFile:
    @staticmethod
    def load_cassette(*_: object, **__: object) -> tuple[list[Any], list[Any]]:
        return [], []

    @staticmethod
    def save_cassette(*_: object, **__: object) -> None:
        pass


def _response(status: int, content_type: str, body: bytes) -> dict[str, Any]:
    headers = {"content-type": [content_type], "content-length": [str(len(body))]}
    return {"status": {"code": status, "message": "Replayed"}, "headers": headers, "body": {"string": body}}


def _test_path(item: pytest.Item) -> Path:
    return _path_for(item.path, item.nodeid.partition("::")[2])


def _path_for(module: Path, name: str) -> Path:
    """A name that is not safe everywhere as it stands, even where case is ignored, gets a digest."""
    safe = re.sub(r"[^a-z0-9_]+", "-", mask(name).lower()).strip("-")[:80]
    file = safe if safe == name else f"{safe}-{fingerprint(name)}"
    return module.parent / "recordings" / module.stem / f"{file}.json"


def _show(seen: list[tuple[list[Message], Output]], screen: Screen) -> None:
    if len(seen) > _MOST_SHOWN:
        screen.line(f"The last {_MOST_SHOWN} of {len(seen):,} calls:")
    for prompt, output in seen[-_MOST_SHOWN:]:
        for message in (*prompt, answer := output.as_message()):
            text = answer_text(Sample(message.content, [], 0, calls=message.calls))
            screen.field(message.role if message is not answer else "answer", text, indent=3, most_lines=40)
        screen.line()
