"""A suite, as plain data: what is tested, on which cases, by which checks."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from stillgood.checks.base import Check
from stillgood.core.case import Case
from stillgood.core.errors import Where
from stillgood.core.model_spec import ModelSpec
from stillgood.core.settings import Budget, Gate
from stillgood.store.baseline import Baseline
from stillgood.store.files import Folder
from stillgood.targets.base import Target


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


class Revision(Struct):
    """A suite as it was at a git ref."""

    ref: str
    suite: "Suite | None"
    why_not: str = ""
    """Why there is no `suite`, unless that is because a baseline stands for an application."""
    runs_code: bool = False
    """`suite` runs an export of the application."""
    doubt: str = ""
    """Why a failure of that export may not have been one at the ref."""
    new_wording: Callable[[str], str | None] = lambda _sent: None
    """Finds in a text some words that only today's source has, and that the export should not have sent."""
    baseline: Baseline | None = None
    """As it was committed."""
    removed_suites: list[str] = []
    """The files of the suites that the ref has and that this run should have found."""


class Suite(Struct, kw_only=True):
    """A target, its cases, the checks that judge its answers and the gate that decides."""

    target: Target
    cases: Sequence[Case]
    checks: Sequence[Check] = ()
    name: str = "suite"
    part: str = ""
    """What tells it from the other suites of its file. Its name ends with that."""
    gate: Gate = field(default_factory=Gate)
    budget: Budget = field(default_factory=Budget)
    judge_model: ModelSpec | None = None
    rejects: Sequence[Reject] = ()
    baseline: Path | None = None
    """Where `accept` records the baseline, and where a run looks for one."""
    revision: Revision | None = None
    """From `--against`."""
    model_flag: str = ""
    """From `--model`, which `target` has already taken."""
    folder: Folder = field(default_factory=lambda: Folder(Path.cwd()))
    file: Path | None = None

    def inputs(self) -> set[Path]:
        """The files and folders that it was read from, which no run may overwrite."""
        cases = {case.where.file for case in self.cases if case.where}
        return {path.resolve() for path in (*self.folder.used, *map(Path, cases), self.baseline) if path}
