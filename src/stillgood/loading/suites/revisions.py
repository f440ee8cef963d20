"""Suites as they were at the merge base, for `--against`."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from difflib import SequenceMatcher
from pathlib import Path

from stillgood.core.errors import SuiteError, Where
from stillgood.engine.suite import Revision, Suite
from stillgood.loading.suites.discovery import baseline_of, is_searched, is_suite_file
from stillgood.loading.suites.file import SuiteReader
from stillgood.store.baseline import read_baseline
from stillgood.store.environment import read_dotenv
from stillgood.store.files import Folder, read_text, shown
from stillgood.store.snapshot import Snapshot, SnapshotFolder
from stillgood.targets.app.base import AppTarget
from stillgood.targets.app.earlier.doubts import NewWording, changed_dependencies
from stillgood.targets.app.earlier.export import Export
from stillgood.targets.app.earlier.target import Exported

_ALIKE = 0.6


def add_revisions(
    suites: Sequence[Suite], files: Sequence[SuiteReader], ref: str, searched: Sequence[Path], *, varied: bool
) -> None:
    """Give each suite its revision, unless there is nothing to compare.

    `searched` are the folders where suites were looked for, and `varied` says that `--model` was given.
    """
    repositories: dict[Snapshot, list[tuple[Suite, SuiteReader]]] = {}
    for suite, file in zip(suites, files, strict=True):
        inside = suite.folder.path.resolve()
        snapshot = next((known for known in repositories if inside.is_relative_to(known.root)), None)
        repositories.setdefault(snapshot or Snapshot(inside, ref), []).append((suite, file))
    for snapshot, members in repositories.items():
        if not varied and snapshot.is_the_work_tree(
            {path for suite, _ in members for path in suite.inputs()}
        ):
            continue
        vanished = [path for path in snapshot.files(is_suite_file) if not path.exists()]
        for suite, file in members:
            with suite.folder.environment:
                suite.revision = _revision(suite, file, _old_place(file.path, vanished, snapshot), snapshot)
        removed = [shown(path) for path in vanished if any(is_searched(path, top) for top in searched)]
        for suite, _ in members:
            assert suite.revision
            suite.revision.removed_suites = removed


def _old_place(file: Path, vanished: list[Path], snapshot: Snapshot) -> Path | None:
    """Where the suite was. One that has moved takes the vanished suite most like it out of the list."""
    here = file.parent.resolve() / file.name
    if snapshot.copy_of(here).exists():
        return here
    words = read_text(file).split()
    likeness = {
        old: SequenceMatcher(None, read_text(snapshot.copy_of(old)).split(), words).quick_ratio()
        for old in vanished
    }
    best = max(likeness, key=lambda old: (likeness[old], old.name == file.name), default=None)
    if best is None or likeness[best] < _ALIKE:
        return None
    vanished.remove(best)
    return best


def _revision(suite: Suite, now: SuiteReader, old: Path | None, snapshot: Snapshot) -> Revision:
    revision = Revision(snapshot.ref, None)
    with suppress(SuiteError):  # One that was committed broken knows nothing.
        revision.baseline = read_baseline(snapshot.copy_of(baseline_of(old))) if old else None
    if now.is_deployed and not (revision.baseline or baseline_of(now.path).exists()):
        raise SuiteError(
            f"this suite tests an endpoint, which cannot be rebuilt from {snapshot.ref}. "
            "Record a baseline with `stillgood accept` and commit it.",
            Where(shown(now.path)),
        )
    if now.is_deployed or (now.runs_code and revision.baseline):
        return revision
    if old is None:
        revision.why_not = f"{snapshot.ref} does not have this suite"
        return revision
    try:
        revision.suite, revision.runs_code = _suite_at(suite, old, snapshot)
    except SuiteError as error:
        cause = str(error).replace(f"{snapshot.mirror.as_posix()}/", "")
        revision.why_not = f"The suite cannot be rebuilt from {snapshot.ref} ({cause.rstrip('.')})"
    if revision.runs_code and (changed := changed_dependencies(snapshot)):
        revision.doubt = f"The code at {snapshot.ref} ran with today's packages, and {changed[0]} has changed"
    if revision.runs_code and isinstance(suite.target, AppTarget):
        revision.new_wording = NewWording(snapshot, suite.target, suite.cases).find
    return revision


def _suite_at(suite: Suite, old: Path, snapshot: Snapshot) -> tuple[Suite, bool]:
    """The suite as it was, and whether it runs code."""
    with _earlier_environment(snapshot, [(Path.cwd(), Path.cwd()), (old.parent, suite.folder.path)]):
        then = SuiteReader(SnapshotFolder(old.parent, snapshot), old.name)
        if then.is_deployed:
            raise SuiteError("it tested an endpoint.")
        return then.suite(export=Export(snapshot), variables=suite.target.variables), then.runs_code


def application_at(suite: Suite, ref: str) -> tuple[Exported, Exported]:
    """An application's code at the merge base: as the suite named it then, and as it does today."""
    assert suite.file
    snapshot = Snapshot(suite.folder.path, ref)
    now = SuiteReader(Folder(suite.folder.path), suite.file.name)
    after = now.suite(export=Export(snapshot), variables=suite.target.variables).target
    assert isinstance(after, Exported)
    after = after.tapped(suite.target.tapping)  # With any `--model`.
    with suppress(SuiteError):
        before = _suite_at(suite, suite.folder.path.resolve() / suite.file.name, snapshot)[0].target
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
