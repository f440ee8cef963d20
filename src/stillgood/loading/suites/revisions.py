"""Suites as they were at the merge base, for `--against`."""

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from difflib import SequenceMatcher
from functools import cached_property
from itertools import groupby
from pathlib import Path

from stillgood.core.errors import SuiteError, Where
from stillgood.engine.suite import Revision, Suite
from stillgood.loading.suites.discovery import baseline_of, is_promptfoo_name, is_searched, is_suite_file
from stillgood.loading.suites.readers import Reader, open_readers, pair_readers
from stillgood.store.baseline import Baseline, read_baseline
from stillgood.store.environment import read_dotenv
from stillgood.store.files import Folder, read_text, shown
from stillgood.store.snapshot import Snapshot, SnapshotFolder
from stillgood.targets.app.base import AppTarget
from stillgood.targets.app.earlier.doubts import NewWording, changed_dependencies
from stillgood.targets.app.earlier.export import Export
from stillgood.targets.app.earlier.target import Exported

_ALIKE = 0.6


def add_revisions(
    suites: Sequence[Suite], files: Sequence[Reader], ref: str, searched: Sequence[Path], *, varied: bool
) -> None:
    """Give each suite its revision, unless there is nothing to compare.

    `searched` are the folders where suites were looked for, and `varied` says that `--model` was given.
    """
    repositories: dict[Snapshot, list[tuple[Suite, Reader]]] = {}
    for suite, file in zip(suites, files, strict=True):
        inside = suite.folder.path.resolve()
        snapshot = next((known for known in repositories if inside.is_relative_to(known.root)), None)
        repositories.setdefault(snapshot or Snapshot(inside, ref), []).append((suite, file))
    for snapshot, members in repositories.items():
        if not varied and snapshot.is_the_work_tree(
            {path for suite, _ in members for path in suite.inputs()}
        ):
            continue
        vanished = _vanished(snapshot, {file.path.resolve() for _, file in members}, searched)
        removed = []
        for path, group in groupby(members, lambda member: member[1].path):
            together = list(group)
            with together[0][0].folder.environment:
                old = _old_place(path, vanished, snapshot)
                earlier = _EarlierFile(old, snapshot, together[0][0].folder, [file for _, file in together])
                for suite, file in together:
                    suite.revision = _revision(suite, file, earlier)
            removed += [f"{shown(path)}: {part}" for part in earlier.parts_gone]
        removed += [shown(path) for path in vanished if any(is_searched(path, top) for top in searched)]
        for suite, _ in members:
            assert suite.revision
            suite.revision.removed_suites = removed


def _vanished(snapshot: Snapshot, running: set[Path], searched: Sequence[Path]) -> list[Path]:
    """The files of suites that are gone, and the configs that a first suite of ours now hides."""
    suites, configs = snapshot.files(is_suite_file), snapshot.files(is_promptfoo_name)
    gone = [path for path in suites + configs if not path.exists()]
    only_configs = [top for top in searched if not any(is_searched(suite, top) for suite in suites)]
    unrun = (path for path in configs if path not in gone and path.resolve() not in running)
    return gone + [path for path in unrun if any(is_searched(path, top) for top in only_configs)]


def _old_place(file: Path, vanished: list[Path], snapshot: Snapshot) -> Path | None:
    """Where the suite was. One that has moved takes the vanished suite most like it out of the list."""
    here = file.parent.resolve() / file.name
    if snapshot.copy_of(here).exists():
        return here
    words = read_text(file).split()
    likeness = {
        old: SequenceMatcher(None, read_text(snapshot.copy_of(old)).split(), words).quick_ratio()
        for old in vanished
        if is_suite_file(old.name) == is_suite_file(file.name)
    }
    best = max(likeness, key=lambda old: (likeness[old], old.name == file.name), default=None)
    if best is None or likeness[best] < _ALIKE:
        return None
    vanished.remove(best)
    return best


class _EarlierFolder(SnapshotFolder):
    def runnable(self, relative: str) -> tuple[Folder, str]:
        return self._today, str(self._export.place(self.path / relative))

    @cached_property
    def _today(self) -> Folder:
        return Folder(self.path)

    @cached_property
    def _export(self) -> Export:
        return Export(self._snapshot)


class _EarlierFile:
    """A file of suites as it was at `path`, which is None if it was nowhere. It is read once, if at all."""

    def __init__(self, path: Path | None, snapshot: Snapshot, folder: Folder, now: Sequence[Reader]) -> None:
        self.path, self.snapshot, self._folder, self._now = path, snapshot, folder, now
        self._then: Sequence[Reader] = ()

    def baseline_of(self, now: Reader) -> Baseline | None:
        with suppress(SuiteError):  # One that was committed broken knows nothing.
            if self.path:
                then = self._paired.get(now.part) if now.traits else None
                file = then.baseline if then else now.baseline if now.part else baseline_of(self.path)
                return read_baseline(self.snapshot.copy_of(self.path.with_name(file.name)))
        return None

    def suite_for(self, suite: Suite) -> tuple[Suite, bool]:
        """The suite as it was, and whether it runs code."""
        if (then := self._paired.get(suite.part)) is None:
            raise SuiteError("it had no such prompt and provider.")
        if then.is_deployed:
            raise SuiteError("it tested an endpoint.")
        with self._environment():
            return then.suite(export=Export(self.snapshot), variables=suite.target.variables), then.runs_code

    @property
    def parts_gone(self) -> list[str]:
        return [one.part for one in self._then if not any(one is kept for kept in self._paired.values())]

    @cached_property
    def _paired(self) -> dict[str, Reader]:
        assert self.path
        with self._environment():
            self._then = open_readers(_EarlierFolder(self.path.parent, self.snapshot), self.path.name)
        return pair_readers(self._now, self._then)

    def _environment(self) -> AbstractContextManager[None]:
        assert self.path
        folders = [(Path.cwd(), Path.cwd()), (self.path.parent, self._folder.path)]
        return _earlier_environment(self.snapshot, folders)


def _revision(suite: Suite, now: Reader, earlier: _EarlierFile) -> Revision:
    snapshot = earlier.snapshot
    revision = Revision(snapshot.ref, None, baseline=earlier.baseline_of(now))
    if now.is_deployed and not (revision.baseline or now.baseline.exists()):
        raise SuiteError(
            f"this suite tests an endpoint, which cannot be rebuilt from {snapshot.ref}. "
            "Record a baseline with `stillgood accept` and commit it.",
            Where(shown(now.path)),
        )
    if now.is_deployed or (now.runs_code and revision.baseline):
        return revision
    if earlier.path is None:
        revision.why_not = f"{snapshot.ref} does not have this suite"
        return revision
    try:
        revision.suite, revision.runs_code = earlier.suite_for(suite)
    except SuiteError as error:
        cause = str(error).replace(f"{snapshot.mirror.as_posix()}/", "")
        revision.why_not = f"The suite cannot be rebuilt from {snapshot.ref} ({cause.rstrip('.')})"
    if revision.runs_code and (changed := changed_dependencies(snapshot)):
        revision.doubt = f"The code at {snapshot.ref} ran with today's packages, and {changed[0]} has changed"
    if revision.runs_code and isinstance(suite.target, AppTarget):
        revision.new_wording = NewWording(snapshot, suite.target, suite.cases).find
    return revision


def application_at(suite: Suite, ref: str) -> tuple[Exported, Exported]:
    """An application's code at the merge base: as the suite named it then, and as it does today."""
    assert suite.file
    snapshot = Snapshot(suite.folder.path, ref)
    readers = open_readers(Folder(suite.folder.path), suite.file.name)
    now = next(reader for reader in readers if reader.part == suite.part)
    after = now.suite(export=Export(snapshot), variables=suite.target.variables).target
    assert isinstance(after, Exported)
    after = after.tapped(suite.target.tapping)  # With any `--model`.
    with suppress(SuiteError):
        old = suite.folder.path.resolve() / suite.file.name
        before = _EarlierFile(old, snapshot, suite.folder, readers).suite_for(suite)[0].target
        if isinstance(before, Exported):
            return before, after
    return after, after


@contextmanager
def _earlier_environment(snapshot: Snapshot, folders: list[tuple[Path, Path]]) -> Iterator[None]:
    """The variables of tracked `.env` files, as they were. `folders` pairs old places with new ones."""
    before: dict[str, str] = {}
    now: dict[str, str] = {}
    for old, new in folders:
        old_file, file = old.resolve() / ".env", new.resolve() / ".env"
        if old_file.is_relative_to(snapshot.root) and (
            snapshot.copy_of(old_file).exists() or snapshot.tracks(file)
        ):
            before |= read_dotenv(snapshot.copy_of(old_file))
            now |= read_dotenv(file)
    # The real environment outranks both.
    names = [name for name in before | now if os.environ.get(name) == now.get(name) != before.get(name)]

    def apply(values: dict[str, str]) -> None:
        for name in names:
            os.environ.pop(name, None)
        os.environ.update({name: values[name] for name in names if name in values})

    apply(before)
    try:
        yield
    finally:
        apply(now)
