"""The command line's, the ini file's and the markers' options, checked."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest
from msgspec import Struct

from stillgood.calls.options import Options
from stillgood.core import limits
from stillgood.core.errors import SuiteError, Where
from stillgood.core.model_spec import ModelSpec
from stillgood.core.settings import Gate, parse_rate
from stillgood.loading.arguments import FailsOn, as_model, exception_list
from stillgood.text.privacy import NEVER_COMMITTED
from stillgood.text.strings import suggest

RECORDING_MODES = ("auto", "record", "replay")
_CALL_MODES = ("cache", *RECORDING_MODES, "live")


@contextmanager
def as_usage_error(about: str = "") -> Iterator[None]:
    try:
        yield
    except SuiteError as error:
        raise pytest.UsageError(f"stillgood: {about and about + ': '}{error}") from None


class Settings:
    """The flags and ini options of one pytest run."""

    def __init__(self, config: pytest.Config) -> None:
        given = config.option
        self.accept: bool = given.stillgood_accept
        self.update: bool = given.stillgood_update
        self.calls: str | None = given.stillgood_calls
        if self.calls is None:
            self.calls = config.getini("stillgood_calls") or None
        if self.calls not in (None, "watch", *_CALL_MODES):  # `watch` means `live`.
            raise SuiteError(
                f"`{self.calls}` is no mode for model calls. Use one of {', '.join(_CALL_MODES)}."
            )
        self.reports = [config.invocation_params.dir / name for name in given.stillgood_report or ()]
        self.baseline: Path = config.rootpath / config.getini("stillgood_baseline")
        self.fails_on: list[FailsOn] = config.getini("stillgood_fails_on")
        rate = given.stillgood_pass_rate
        self.demands_tests = bool(given.stillgood or self.accept or self.reports) or rate is not None
        """A run with none of our tests in it has not done what it was asked."""
        if rate is None:
            rate = config.getini("stillgood_pass_rate") or None
        self.gate = Gate(pass_rate=None if rate is None else parse_rate(rate))
        self.options = Options(
            fresh=given.stillgood_fresh,
            offline=given.stillgood_offline,
            update=self.update,
            accepting=self.accept,
        )
        self.judge_model = _read_judge(config)
        if self.accept and (self.update or self.reports):
            raise SuiteError("--stillgood-accept gives no verdict to update or report on. Run it by itself.")
        if self.reports:
            from stillgood.reports.files import check_report_path, refuse_other_files, remove_stale_reports

            for path in self.reports:
                check_report_path(path)
            if not hasattr(config, "workerinput"):
                refuse_other_files(self.reports)
                remove_stale_reports(self.reports)


def _read_judge(config: pytest.Config) -> ModelSpec | None:
    if not (text := config.getini("stillgood_judge_model")):
        return None
    from stillgood.loading.conversion import convert
    from stillgood.store.yaml_tree import parse_yaml

    where = Where(config.inipath.name if config.inipath else "-o")
    try:
        written = convert(parse_yaml(text, where), str | ModelSpec, where, "`stillgood_judge_model`")
    except SuiteError as error:
        raise SuiteError(error.message, where) from None  # Its line is the value's, not the file's.
    return as_model(written, "stillgood_judge_model")


class Marking(Struct, frozen=True):
    """One test's options. It passes once `passes` of at most `samples` runs have."""

    samples: int
    passes: int
    critical: bool
    fails_on: list[FailsOn]
    may_record: list[str]


def read_marking(item: pytest.Item, markers: Collection[str], settings: Settings) -> Marking:
    """Nearer markers outrank those of a class or module. An adopted marker may have options of its own."""
    given: dict[str, Any] = {}
    for mark in reversed([mark for mark in item.iter_markers() if mark.name in markers]):
        if mark.name == "stillgood":
            if mark.args:
                raise SuiteError("the marker takes only keywords, like `samples=5`.")
            for name in mark.kwargs.keys() - Marking.__struct_fields__:
                raise SuiteError(f"unknown option `{name}`. {suggest(name, Marking.__struct_fields__)}")
        given |= mark.kwargs
    samples, critical = given.get("samples", 1), given.get("critical", False)
    passes = given.get("passes", samples)
    if type(samples) is not int or not 1 <= samples <= limits.SAMPLES:
        raise SuiteError(f"`samples` must be a whole number from 1 to {limits.SAMPLES:,}.")
    if type(passes) is not int or not 1 <= passes <= samples:
        raise SuiteError(f"`passes` must be a whole number from 1 to `samples` ({samples}).")
    if type(critical) is not bool:
        raise SuiteError("`critical` must be True or False.")
    if critical and passes < samples:
        raise SuiteError("a critical test must pass every sample. Remove `passes` or `critical`.")
    kinds = given.get("may_record", [])
    kinds = list(kinds) if isinstance(kinds, list | tuple | set) else [kinds]
    if any(kind not in NEVER_COMMITTED for kind in kinds):
        raise SuiteError(f"`may_record` takes one of {', '.join(NEVER_COMMITTED)}, or a list of them.")
    fails_on = [*settings.fails_on, *exception_list(given.get("fails_on", ()))]
    return Marking(samples, passes, critical, fails_on, kinds)
