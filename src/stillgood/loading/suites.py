"""Suite files."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stillgood.checks.base import Setup
from stillgood.core.case import Case
from stillgood.core.errors import SuiteError, Where, errors_at
from stillgood.engine.suite import Revision, Suite
from stillgood.loading.cases.sources import read_cases
from stillgood.loading.conversion import build
from stillgood.loading.discovery import suite_stem
from stillgood.loading.suite_keys import SuiteKeys, as_list
from stillgood.loading.targets import Context, as_spec, is_in_git, read_target
from stillgood.models.registry import open_model
from stillgood.store.files import Folder, shown
from stillgood.store.yaml_tree import parse_yaml, place
from stillgood.targets.base import Target
from stillgood.text.strings import valid
from stillgood.text.templates import render_all

if TYPE_CHECKING:
    from stillgood.store.snapshot import Snapshot


def load_suites(
    paths: Sequence[Path], *, model: str | None = None, against: str | None = None
) -> list[Suite]:
    """The suites in these files, each with a name of its own. `model` replaces the id of theirs."""
    files = [_SuiteFile(Folder(path.parent), path.name) for path in paths]
    suites = [file.suite(model) for file in files]
    names = [suite.name for suite in suites]
    for suite, path in zip(suites, paths, strict=True):
        if names.count(suite.name) > 1:
            suite.name = shown(path)
    if against:
        from stillgood.store.snapshot import Snapshot

        snapshots: list[Snapshot] = []
        for suite, file in zip(suites, files, strict=True):
            inside = suite.folder.path.resolve()
            snapshot = next((known for known in snapshots if inside.is_relative_to(known.root)), None)
            snapshots.append(snapshot or Snapshot(inside, against))
            suite.revision = _revision(suite, file, snapshots[-1])
    return suites


class _SuiteFile:
    def __init__(self, folder: Folder, name: str) -> None:
        self._folder = folder
        self._path = folder.path / name
        self._where = Where(shown(self._path))
        self._text = folder.read(name)
        self._written: Any = parse_yaml(self._text, Where(self._where.file, 1)) or {}
        self._keys = build(SuiteKeys, self._written, self._where, "the suite")
        self.in_git = is_in_git(self._keys)

    def suite(self, model: str | None = None) -> Suite:
        keys, folder, stem = self._keys, self._folder, suite_stem(self._path)
        judge = as_spec(keys.judge_model)
        if judge:
            with errors_at(self._at("judge_model")):
                open_model(judge, folder.path)
        context = Context(setup=Setup(folder, judge), checks=keys.checks, model_id=model)
        target = self._target(context)
        cases = read_cases(
            keys.cases, folder, {*target.variables, *self._variables_named()}, self._at("cases")
        )
        if keys.images:
            self._attach_images(cases)
        return Suite(
            target=target,
            cases=cases,
            checks=keys.checks,
            name=keys.name or valid(self._path.resolve().parent.name if stem == "stillgood" else stem),
            gate=keys.gate,
            budget=keys.budget,
            judge_model=judge,
            rejects=keys.rejects,
            baseline=self._path.with_name(f"{stem}.baseline.json"),
            folder=folder,
            file=self._path,
        )

    def _target(self, context: Context) -> Target:
        if self._keys.chain is None:
            return read_target(self._keys, self._written, self._where, context)
        from stillgood.loading.chains import read_chain

        return read_chain(self._keys, self._written, self._where, context)

    def _at(self, key: str) -> Where:
        return place(self._written, key, self._where)

    def _variables_named(self) -> set[str]:
        """Roughly, the variables in checks. They only guide how columns are matched."""
        found = re.findall(r"\bvars\.(\w+)|\{\{-?\s*(\w+)", self._text)
        return {in_expression or in_template for in_expression, in_template in found} - {"expected"}

    def _attach_images(self, cases: list[Case]) -> None:
        for case in cases:
            with errors_at(self._at("images")):
                paths = render_all(as_list(self._keys.images), case.vars)
            case.images = [*case.images, *filter(str.strip, paths)]


def _revision(suite: Suite, now: _SuiteFile, snapshot: "Snapshot") -> Revision | None:
    from stillgood.store.snapshot import SnapshotFolder

    assert suite.file
    ref, folder = snapshot.ref, SnapshotFolder(suite.folder.path, snapshot)
    if not now.in_git:
        if suite.baseline and suite.baseline.exists():
            return None
        raise SuiteError(
            f"this suite tests running code, which cannot be rebuilt from {ref}. "
            "Record a baseline with `stillgood accept` and commit it.",
            Where(shown(suite.file)),
        )
    every_case = "so every case must pass"
    if not folder.locate(suite.file.name).exists():
        return Revision(ref, None, f"{ref} does not have this suite, {every_case}.")
    try:
        then = _SuiteFile(folder, suite.file.name)
        if not then.in_git:
            raise SuiteError("it tested running code.")
        return Revision(ref, then.suite())
    except SuiteError as error:
        cause = str(error).replace(f"{snapshot.mirror.as_posix()}/", "")
        return Revision(
            ref,
            None,
            f"The suite cannot be rebuilt from {ref}, {every_case}, "
            f"or be recorded with `stillgood accept`: {cause}",
        )
