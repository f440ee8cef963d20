"""Puts a tap on each run of a marked test, with a recording behind it if one is asked for."""

from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import pytest

from stillgood.calls.caller import Caller
from stillgood.calls.loops import wait
from stillgood.calls.options import Options
from stillgood.calls.session import Session
from stillgood.calls.tap import hooks, workers
from stillgood.calls.tap.replies import replies_for
from stillgood.calls.tap.sample import add_calls
from stillgood.calls.tap.settings import Tapping
from stillgood.calls.tap.tap import Tap
from stillgood.calls.tapes import tapes
from stillgood.calls.wallet import Wallet
from stillgood.core.chat import Message, ModelCall, Output
from stillgood.core.errors import SuiteError
from stillgood.core.progress import Meter
from stillgood.core.run import Sample
from stillgood.core.settings import Budget
from stillgood.engine.withheld import WithheldSamples
from stillgood.pytest_plugin.marked.execution import Execution
from stillgood.pytest_plugin.marked.tape import FileTape, path_for
from stillgood.pytest_plugin.settings import RECORDING_MODES, as_usage_error
from stillgood.pytest_plugin.showing import drawn
from stillgood.reports.summary import answer_text
from stillgood.reports.terminal.screen import Screen
from stillgood.store.environment import in_ci
from stillgood.text.privacy import hide_data

SPENT_EARLY = pytest.StashKey[Meter]()
_MOST_SHOWN = 5
_LEAKED_BEFORE = (
    "it failed `no_pii` or `no_secrets` in an earlier run of this code, whose answer was then erased. "
    "Mend the code, or retest with --stillgood-fresh"
)


class Recorder:
    """Sees, records or replays the model calls of one marked test at a time."""

    def __init__(self, mode: str, session: Session) -> None:
        self.mode = mode
        self.fault = ""
        """Why this sample shows nothing, whatever the application made of it: a miss, or a failed call."""
        self.cut_off = ""
        """How its last call ended, if that did not finish."""
        self._session, self._withheld = session, WithheldSamples(session)
        self._tapping = Tapping("cache" if mode == "cache" else "live")
        self._tap: Tap | None = None
        self._tape: FileTape | None = None
        self._of_fixtures: list[FileTape] = []
        hooks.install()

    def replays_only(self, item: pytest.Item, votes: range, samples: int) -> bool:
        """Whether all that is recorded for the test belongs to the votes with these indices."""
        return self.mode == "replay" and self._tape_of(item).holds_only(lambda at: at // samples in votes)

    @contextmanager
    def watching(self, item: pytest.Item, execution: Execution) -> Iterator[None]:
        self._execution = execution
        self.fault = self.cut_off = ""
        if self.mode in RECORDING_MODES:
            self._tape = self._tape or self._tape_of(item)
        try:
            with self._tapped(self._tape, execution.sample.index, item.nodeid) as self._tap:
                yield
        finally:
            self._tap = None

    @contextmanager
    def _tapped(self, tape: FileTape | None, index: int, name: str = "") -> Iterator[Tap]:
        hooks.install()
        with _playing(tape, index) if tape else nullcontext():
            caller = Caller(self._session, Wallet(Budget()), index)
            tap = Tap(caller, self._tapping, replies_for(caller, self._tapping), name)
            with workers.running_alone(tap):
                try:
                    yield tap
                finally:
                    wait(tap.close())

    @contextmanager
    def importing(self, root: Path) -> Iterator[None]:
        """The calls made on import share one recording, since any file may be the first to import.

        Raises `SuiteError` where one was refused, whatever was made of that.
        """
        tape = FileTape(path_for(root / "conftest", "import"), self.mode)
        with self._tapped(tape if self.mode in RECORDING_MODES else None, 0) as tap:
            try:
                yield
            finally:
                if tap.refused:
                    raise SuiteError(f"A model is called on import: {tap.refused}")
        if tap.exchanges and self.mode in RECORDING_MODES:
            tape.save((), whole=False)

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        """A folder's `conftest.py` is imported as the folder is collected."""
        if not isinstance(collector, pytest.Module | pytest.Directory):
            return (yield)
        try:
            with self.importing(collector.config.rootpath):
                return (yield)
        except SuiteError as error:
            return pytest.CollectReport(collector.nodeid, "failed", str(error), [])

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: "pytest.FixtureDef[Any]", request: Any
    ) -> Generator[None, object, object]:
        """A wider fixture has a recording of its own, since any of its tests may be the one to set it up."""
        if not (self._tap and self._tape) or fixturedef.scope == "function":
            return (yield)
        name = f"fixture {fixturedef.argname} {request.param_index} {request.node.nodeid.partition('::')[2]}"
        shared = request.node.path.is_dir()
        owner = request.node.path / "conftest" if shared else request.node.path
        self._of_fixtures.append(tape := FileTape(path_for(owner, name.strip()), self.mode))
        with _playing(tape, 0):
            return (yield)

    def collect(self) -> None:
        """Put what was seen so far on the sample."""
        tap, execution, output = self._tap, self._execution, Output()
        assert tap
        wait(tap.catch_up())
        missed = next((tape.fault for tape in self._tapes if tape.fault), "")
        self.fault = missed or str(tap.refused or "") or tap.failure
        if not tap.exchanges:
            return
        add_calls(output, tap)
        sample, calls = execution.sample, hide_data(output.model_calls)
        last = next((call for call in reversed(calls) if not call.embeds), calls[-1])
        sample.answer, sample.calls, sample.served, sample.model_calls = (
            last.output,
            last.calls,
            last.served,
            calls,
        )
        sample.usage, sample.usd, sample.cached = output.usage, output.usd, all(call.cached for call in calls)
        execution.prompt, self.cut_off = list(last.messages), output.end_detail
        execution.calls = lambda: drawn(lambda screen: _show(calls, screen))

    def drop_private(self) -> None:
        """After a critical failure, such as that of `no_pii`."""
        for tape in self._tapes:
            tape.drop_private()

    def withhold(self, item: pytest.Item, caught: Sequence[str]) -> None:
        """Under CI, erase the cached answers of a sample that leaked. No new draw may then clear it."""
        assert self._tap
        if self.mode != "cache" or not in_ci():
            return
        if wait(self._withheld.screen_test(item.nodeid, self._tap.caller, caught)) and not caught:
            self.fault = self.fault or _LEAKED_BEFORE

    def save(self, allowed: Collection[str], *, whole: bool) -> None:
        """End the test, which lets the `allowed` kinds of private data be recorded."""
        ended, self._tape, self._of_fixtures = self._tapes, None, []
        for tape in ended:
            tape.save(allowed, whole=whole)

    @property
    def _tapes(self) -> list[FileTape]:
        return [self._tape, *self._of_fixtures] if self._tape else []

    def _tape_of(self, item: pytest.Item) -> FileTape:
        return FileTape(path_for(item.path, item.nodeid.partition("::")[2]), self.mode)


@contextmanager
def _playing(tape: FileTape, index: int) -> Iterator[None]:
    tape.begin(index)
    tapes.append(tape)
    try:
        yield
    finally:
        tapes.remove(tape)


def _show(calls: Sequence[ModelCall], screen: Screen) -> None:
    if len(calls) > _MOST_SHOWN:
        screen.line(f"The last {_MOST_SHOWN} of {len(calls):,} calls:")
    for call in calls[-_MOST_SHOWN:]:
        answer = Message("assistant", call.error or call.output, calls=call.calls)
        for message in (*call.messages, answer):
            text = answer_text(Sample(message.content, [], 0, calls=message.calls))
            screen.field(message.role if message is not answer else "answer", text, indent=3, most_lines=40)
        screen.line()


@contextmanager
def importing_conftests(mode: str, config: pytest.Config) -> Iterator[None]:
    """The first are imported before pytest has read its options, so they get a session of their own."""
    given = config.known_args_namespace
    options = Options(
        offline=given.stillgood_offline, fresh=given.stillgood_fresh and not given.stillgood_offline
    )
    with as_usage_error(), Session(options, config.rootpath) as session:
        config.stash[SPENT_EARLY] = session.progress.target
        with Recorder(mode, session).importing(config.rootpath):
            yield
