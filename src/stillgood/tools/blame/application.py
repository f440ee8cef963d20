"""What changed in an application since its reference, as edits that are made in an export of the old code."""

from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

from stillgood.core.errors import SuiteError
from stillgood.core.findings import Edit
from stillgood.engine.prepare import PreparedSuite
from stillgood.loading.suites.discovery import is_promptfoo_name, is_suite_file
from stillgood.loading.suites.revisions import application_at
from stillgood.store.git import git
from stillgood.targets.app.earlier.export import is_source
from stillgood.targets.app.earlier.target import Exported
from stillgood.targets.prompt import describe_spec
from stillgood.text.strings import as_text
from stillgood.tools.blame.code_edits import FileChanges

Runs = Callable[[frozenset[int]], Awaitable[bool]]
"""Whether the application answers at all with just these edits."""


class CodeDifference:
    """`edits[n]` is made or left out as a whole. It holds several changes only where one needs another."""

    def __init__(self, suite: PreparedSuite) -> None:
        self._before, self._after = application_at(suite.suite, _reference_commit(suite))
        snapshot = self._before.export.snapshot
        cases = {Path(case.where.file).resolve() for case in suite.suite.cases if case.where}
        paths = (path for path in snapshot.changed_files() if is_source(path, snapshot.root))
        self._files = FileChanges(snapshot, (one for one in paths if one not in cases and not _is_ours(one)))
        self._changes = [*self._files.changes, *self._changed_keys(suite)]
        self._groups = [[change] for change in range(len(self._changes))]
        for changes in self._files.ties:
            self._join([number for number, group in enumerate(self._groups) if not changes.isdisjoint(group)])
        self._latest: tuple[set[int], Exported] | None = None

    @property
    def edits(self) -> list[list[Edit]]:
        return [[edit for change in group for edit in self._changes[change]] for group in self._groups]

    def target(self, made: Iterable[int]) -> Exported:
        """The reference with just these edits. The one before it is closed."""
        changes = {change for edit in made for change in self._groups[edit]}
        if not self._latest or self._latest[0] != changes:
            self.close()
            target = self._after if len(self._files.changes) in changes else self._before
            self._latest = changes, target.edited(self._files.files(changes))
        return self._latest[1]

    def close(self) -> None:
        if self._latest:
            self._latest[1].close()

    async def tie(self, made: Collection[int], runs: Runs) -> bool:
        """These edits do not run. Join one of them to another that it needs, unless there is none."""
        ours, others = sorted(made), [edit for edit in range(len(self._groups)) if edit not in made]
        if not (ours and others and await runs(frozenset()) and await runs(frozenset(ours + others))):
            return False
        ours = await _fewest(ours, lambda some: runs(frozenset(some)), wanted=False)
        others = [edit for edit in range(len(self._groups)) if edit not in ours]
        others = await _fewest(others, lambda some: runs(frozenset([*ours, *some])), wanted=True)
        self._join([ours[-1], others[-1]])
        return True

    def _join(self, edits: Collection[int]) -> None:
        if len(edits) > 1:
            joined = sorted(change for edit in edits for change in self._groups[edit])
            self._groups = sorted([joined, *(one for at, one in enumerate(self._groups) if at not in edits)])

    def _changed_keys(self, suite: PreparedSuite) -> list[list[Edit]]:
        """The suite's own edit: another function, command or model."""
        old, new = map(_keys_of, (self._before, self._after))
        changed = [name for name in old | new if old.get(name) != new.get(name)]
        removed, added = ([f"{k}: {as_text(side[k])}" for k in changed if k in side] for side in (old, new))
        return [[Edit(str(suite.where), removed, added)]] if changed else []


async def _fewest(
    edits: list[int], outcome: Callable[[Sequence[int]], Awaitable[bool]], *, wanted: bool
) -> list[int]:
    """The first few of `edits`, whose last turns the outcome to `wanted`. With all of them it is that."""
    low, high = 1, len(edits)
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if await outcome(edits[:middle]) == wanted else (middle + 1, high)
    return edits[:low]


def _reference_commit(suite: PreparedSuite) -> str:
    """The ref; or else the commit that last changed the baseline, which is HEAD until it is committed."""
    if suite.suite.revision:
        return suite.suite.revision.ref
    folder, baseline = suite.suite.folder.path, suite.suite.baseline
    if not (baseline and suite.suite.file and git(folder, "rev-parse", "--verify", "HEAD")):
        raise SuiteError(
            "an application's earlier code comes from git, and this suite's file is in no commit."
        )
    path = ("--", str(baseline.absolute()))
    is_committed = not git(folder, "--no-optional-locks", "status", "--porcelain", *path)
    return (is_committed and git(folder, "log", "-1", "--format=%h", *path)) or "HEAD"


def _keys_of(target: Exported) -> dict[str, Any]:
    swap = target.tapping.swap if target.tapping else None
    return target.version().model | ({"model": describe_spec(swap.spec)} if swap else {})


def _is_ours(path: Path) -> bool:
    is_suite = is_suite_file(path.name) or is_promptfoo_name(path.name)
    return is_suite or path.name.endswith((".baseline.json", ".labels.jsonl"))
