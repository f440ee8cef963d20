"""A suite: what is tested, on which cases, by which checks."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypedDict, Unpack, runtime_checkable

from msgspec import Struct, field

from stillgood.calls.options import Options
from stillgood.checks.base import Check, Setup
from stillgood.core.case import Case
from stillgood.core.errors import SuiteError, Where
from stillgood.core.model_spec import ModelSpec
from stillgood.core.run import Run
from stillgood.core.settings import Budget, Gate
from stillgood.loading.arguments import FailsOn, ModelLike, as_model, exception_list, validated
from stillgood.store.files import Folder
from stillgood.targets.base import Target
from stillgood.text.strings import suggest


class Reject(Struct, kw_only=True):
    """A known bad answer, which the checks must refuse."""

    output: Any
    by: str | None = None
    """The name of the check that must refuse it."""
    case: str | None = None
    """The id of the case that it answers. Left out, the first case lends its variables."""
    vars: dict[str, Any] = {}
    expected: Any = None
    where: Where | None = None


class Earlier(Struct):
    """A suite as it was at a git ref."""

    ref: str
    suite: "Suite | None"
    why_not: str = ""
    """Why there is no `suite`."""


@runtime_checkable
class Promptable(Protocol):
    """What `load_prompt` gives."""

    def as_target(self, model: ModelSpec | None, checks: Sequence[Check], setup: Setup) -> Target: ...


class CallOptions(TypedDict, total=False):
    """The command's flags, by the same names. `keywords` is its `-k`."""

    keywords: str | Sequence[str]
    tags: str | Sequence[str]
    samples: int
    fresh: bool
    offline: bool
    update: bool
    concurrency: int
    timeout: float
    retries: int


class Suite(Struct, kw_only=True):
    """Cases, the target that answers them and the checks that judge the answers.

    `target` is a function, or a prompt from `load_prompt` with a `model`.
    """

    target: Target | Callable[..., Any]
    cases: Sequence[Case]
    checks: Sequence[Check] = ()
    name: str = "suite"
    gate: Gate = field(default_factory=Gate)
    budget: Budget = field(default_factory=Budget)
    judge_model: ModelSpec | None = None
    rejects: Sequence[Reject] = ()
    baseline: Path | None = None
    """Where `accept` records the baseline, and where a run looks for one."""
    earlier: Earlier | None = None
    """Compare with this instead of a baseline."""
    folder: Folder = field(default_factory=lambda: Folder(Path.cwd()))
    file: Path | None = None
    model: ModelLike | None = None
    """For a prompt. It becomes part of `target`, as do the next two."""
    fails_on: FailsOn | Sequence[FailsOn] = ()
    """For a function: the exceptions that are failures, not errors."""
    cache: bool = False
    """For a function: keep its answers between runs."""

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            target: Callable[..., Any] | Promptable | Target,
            cases: Iterable[Case | Mapping[str, Any]],
            checks: Sequence[Check | Callable[..., Any]] = (),
            model: ModelLike | None = None,
            judge_model: ModelLike | None = None,
            gate: Gate | Mapping[str, Any] = ...,
            budget: Budget | Mapping[str, Any] = ...,
            fails_on: FailsOn | Sequence[FailsOn] = (),
            cache: bool = False,
            rejects: Sequence[Reject | Mapping[str, Any]] = (),
            baseline: str | PathLike[str] | None = None,
            name: str = "suite",
            folder: str | PathLike[str] | Folder = ...,
            earlier: Earlier | None = None,
            file: Path | None = None,
        ) -> None: ...

    def __post_init__(self) -> None:
        self.cases = validated(self.cases, list[Case], "cases")
        self.checks = validated(self.checks, list[Check], "checks")
        self.rejects = validated(self.rejects, list[Reject], "rejects")
        self.gate = validated(self.gate, Gate, "gate")
        self.budget = validated(self.budget, Budget, "budget")
        if self.judge_model is not None:
            self.judge_model = as_model(self.judge_model, "judge_model")
        if not isinstance(self.folder, Folder):
            self.folder = Folder(Path(self.folder))
        if self.baseline is not None:
            self.baseline = self.folder.path / self.baseline
        self.target = self._whole_target()
        self.model, self.fails_on, self.cache = None, (), False

    def _whole_target(self) -> Target | Callable[..., Any]:
        target: object = self.target
        if (self.fails_on or self.cache) and not callable(target):
            raise SuiteError("`fails_on` and `cache` apply only to a function. Remove them.")
        if not isinstance(target, Target) and isinstance(target, Promptable):
            model = None if self.model is None else as_model(self.model, "model")
            checks = [check for check in self.checks if isinstance(check, Check)]
            return target.as_target(model, checks, Setup(self.folder, self.judge_model))
        if self.model is not None:
            raise SuiteError("`model` applies only to a prompt from `load_prompt`. Remove it.")
        if isinstance(target, Target):
            return target
        if not callable(target):
            raise SuiteError(f"`target` must be a function or come from `load_prompt`, not {target!r}.")
        from stillgood.targets.app.function import FunctionTarget

        return FunctionTarget(target, fails_on=exception_list(self.fails_on), cache=self.cache)

    def inputs(self) -> set[Path]:
        """The files and folders that it was read from, which no run may overwrite."""
        cases = {case.where.file for case in self.cases if case.where}
        return {path.resolve() for path in (*self.folder.used, *map(Path, cases), self.baseline) if path}

    def run(self, **options: Unpack[CallOptions]) -> Run:
        """Run to a verdict. This works inside a running event loop too, which it blocks."""
        from stillgood.engine.running import wait_for

        return wait_for(self.arun(**options), [self])

    async def arun(self, **options: Unpack[CallOptions]) -> Run:
        """Run to a verdict on the current event loop, where an async target then runs too."""
        from stillgood.engine.running import open_session, run_suites

        async with open_session([self], _options(options)) as session:
            return await run_suites([self], session)

    def accept(self, *, answers: bool | None = None, **options: Unpack[CallOptions]) -> Path:
        """Record the baseline and return its path. `fresh` redraws even the cases that did not change.

        Raises `AssertionError`, and writes nothing, after an error or a critical failure.
        """
        from stillgood.approvals.accept import Acceptance
        from stillgood.engine.prepare import prepare
        from stillgood.engine.running import open_session, wait_for

        chosen = _options(options)

        async def draw() -> Acceptance:
            async with open_session([self], chosen) as session:
                (prepared,) = prepare([self], chosen)
                acceptance = Acceptance(prepared, session, everything=chosen.fresh, answers=answers)
                await acceptance.draw()
                return acceptance

        acceptance = wait_for(draw(), [self])
        if acceptance.refusals:
            reasons = [reason for _, reason in acceptance.refusals]
            raise AssertionError("\n".join(["stillgood: refused to write the baseline", *reasons]))
        acceptance.write()
        return acceptance.path


def _options(given: Mapping[str, Any]) -> Options:
    for name in given:
        if name not in CallOptions.__annotations__:
            raise SuiteError(f"unknown option `{name}`. {suggest(name, CallOptions.__annotations__)}")
    lists = {name: [given[name]] for name in ("keywords", "tags") if isinstance(given.get(name), str)}
    return Options(**{**given, **lists})
