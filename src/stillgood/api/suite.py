"""`Suite` and `load`: a suite that Python code can run."""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

from stillgood.api.prompts import LoadedPrompt, StrPath
from stillgood.api.running import open_trials, run_trials
from stillgood.calls.loops import on_engine_loop, users_loop, wait
from stillgood.calls.node.references import is_reference
from stillgood.calls.options import Options
from stillgood.calls.session import Session
from stillgood.checks.base import Check, Setup
from stillgood.core.case import Case, variable_names
from stillgood.core.errors import SuiteError
from stillgood.core.run import Run
from stillgood.core.settings import Budget, Gate
from stillgood.engine import suite as data
from stillgood.loading.arguments import FailsOn, ModelLike, as_model, exception_list, validated
from stillgood.loading.cases.uses import Uses, refuse_dead_variables
from stillgood.loading.targets import tapping_for
from stillgood.reports.publish import publish
from stillgood.store.files import Folder
from stillgood.targets.base import Target
from stillgood.text.strings import suggest


class RunOptions(TypedDict, total=False):
    """The command's flags, by the same names. `keywords` is its `-k`."""

    keywords: list[str] | str
    tags: list[str] | str
    samples: int | None
    fresh: bool
    offline: bool
    update: bool
    concurrency: int | None
    timeout: float
    retries: int | None


class Suite:
    """Cases, the target that answers them and the checks that judge the answers.

    `target` is a function, one in JavaScript like `"app.ts:answer"`, or a prompt from `load_prompt` with a
    `model`. For a function, `fails_on` lists the exceptions that are failures rather than errors, and `cache`
    keeps its answers between runs.
    Its own model calls are treated as `model_calls` says, and go to `model` if one is given.
    """

    __slots__ = ("data",)

    def __init__(
        self,
        *,
        target: Callable[..., Any] | str | LoadedPrompt,
        cases: Iterable[Case | Mapping[str, Any]],
        checks: Sequence[Check | Callable[..., Any]] = (),
        model: ModelLike | None = None,
        judge_model: ModelLike | None = None,
        gate: Gate | Mapping[str, Any] | None = None,
        budget: Budget | Mapping[str, Any] | None = None,
        fails_on: FailsOn | Sequence[FailsOn] = (),
        cache: bool = False,
        model_calls: Literal["cache", "live", "off"] | None = None,
        rejects: Sequence[data.Reject | Mapping[str, Any]] = (),
        baseline: StrPath | None = None,
        name: str = "suite",
        folder: StrPath = ".",
    ) -> None:
        every_check = validated(checks, list[Check], "checks")
        setup = Setup(
            Folder(Path(folder)), None if judge_model is None else as_model(judge_model, "judge_model")
        )
        limits = validated(budget or {}, Budget, "budget")
        tested = _as_target(
            target,
            model,
            every_check,
            setup,
            fails_on=fails_on,
            cache=validated(cache, bool, "cache"),
            model_calls=validated(model_calls, Literal["cache", "live", "off"] | None, "model_calls"),
            budget=limits,
        )
        every_case = validated(cases, list[Case], "cases")
        self.data = data.Suite(
            target=tested.fitted(variable_names(every_case)),
            cases=every_case,
            checks=every_check,
            name=validated(name, str, "name"),
            gate=validated(gate or {}, Gate, "gate"),
            budget=limits,
            judge_model=setup.judge_model,
            rejects=validated(rejects, list[data.Reject], "rejects"),
            baseline=None if baseline is None else setup.folder.path / baseline,
            folder=setup.folder,
        )
        given = self.data.target
        uses = Uses(setup.folder, given.variables, every_check, passes_all=given.reads_any_variable)
        refuse_dead_variables(self.data.cases, uses)

    def __getattr__(self, name: str) -> Any:
        """Its `name`, `cases`, `checks` and the like can be read."""
        return getattr(object.__getattribute__(self, "data"), name)

    def run(self, **options: Unpack[RunOptions]) -> Run:
        """Run to a verdict. This works inside a running event loop too, which it blocks."""
        with self._session(options) as session:
            run = wait(run_trials(open_trials([self.data], session.options), session))
        return publish(run, session.state)

    async def arun(self, **options: Unpack[RunOptions]) -> Run:
        """Run to a verdict. An async target runs on the current event loop."""
        token = users_loop.set(asyncio.get_running_loop())
        try:
            with self._session(options) as session:
                run = await on_engine_loop(run_trials(open_trials([self.data], session.options), session))
        finally:
            users_loop.reset(token)
        return publish(run, session.state)

    def accept(self, *, answers: bool | None = None, **options: Unpack[RunOptions]) -> Path:
        """Record the baseline and return its path. `fresh` redraws even the cases that did not change.

        Raises `AssertionError`, and writes nothing, after an error or a critical failure.
        """
        from stillgood.approvals.accept import Acceptance, accept_all
        from stillgood.engine.prepare import prepare

        with self._session(options, accepting=True) as session:
            (prepared,) = prepare([self.data], session.options)
            acceptance = Acceptance(prepared, everything=session.options.fresh, answers=answers)
            (accepted,) = wait(accept_all([acceptance], session))
        if accepted.refusals:
            reasons = [reason for _, reason in accepted.refusals]
            raise AssertionError("\n".join(["stillgood: refused to write the baseline", *reasons]))
        return acceptance.path

    def _session(self, given: Mapping[str, Any], *, accepting: bool = False) -> Session:
        kinds, options = RunOptions.__annotations__, dict[str, Any]()
        for name, value in given.items():
            if name not in kinds:
                raise SuiteError(f"unknown option `{name}`. {suggest(name, kinds)}")
            value = validated(value, kinds[name], name)
            options[name] = [value] if isinstance(value, str) else value
        return Session(Options(**options, accepting=accepting), self.data.folder.path)


def load(path: StrPath, *, model: str | None = None, against: str | None = None) -> Suite:
    """The suite in a file. `model` and `against` are the command's flags."""
    from stillgood.loading.suites.load import load_file

    for name, value in (("model", model), ("against", against)):
        if value is not None and not value.strip():
            raise SuiteError(f"`{name}` is empty. Give it a value, or leave it out.")
    suite = object.__new__(Suite)  # A file's suite is valid already.
    suite.data, *others = load_file(Path(path), model=model, against=against)
    if others:
        raise SuiteError(f"{path} has several prompts or providers, and so several suites. Use the command.")
    return suite


def _as_target(
    target: object,
    model: ModelLike | None,
    checks: list[Check],
    setup: Setup,
    *,
    fails_on: Any,
    cache: Any,
    model_calls: Any,
    budget: Budget,
) -> Target:
    is_function = callable(target) or (isinstance(target, str) and is_reference(target))
    if (fails_on or cache) and not is_function:
        raise SuiteError("`fails_on` and `cache` apply only to a function. Remove them.")
    if model_calls and not is_function:
        raise SuiteError("`model_calls` applies only to a function. Remove it.")
    spec = None if model is None else as_model(model, "model")
    if isinstance(target, LoadedPrompt):
        return target.as_target(spec, checks, setup)
    if not is_function:
        raise SuiteError(f"`target` must be a function or come from `load_prompt`, not {target!r}.")
    tapping = tapping_for(model_calls, spec, None, setup.folder)
    if not callable(target):
        from stillgood.targets.app.javascript import JavaScriptTarget

        script = JavaScriptTarget(str(target), setup.folder, fails_on=exception_list(fails_on), cache=cache)
        return script.tapped(tapping).loaded(budget)
    from stillgood.targets.app.function import FunctionTarget

    return FunctionTarget(target, fails_on=exception_list(fails_on), cache=cache).tapped(tapping)
