"""The suites of one command."""

from collections.abc import Sequence
from pathlib import Path

from stillgood.engine.suite import Suite
from stillgood.loading.suites.file import SuiteReader
from stillgood.store.files import Folder, shown


def load_suites(
    paths: Sequence[Path],
    *,
    model: str | None = None,
    against: str | None = None,
    searched: Sequence[Path] = (),
) -> list[Suite]:
    """The suites in these files, each with a name of its own. `model` replaces the id of theirs.

    `searched` are the folders in which the files were found.
    """
    files = [SuiteReader(Folder(path.parent), path.name) for path in paths]
    suites = [file.suite(model) for file in files]
    names = [suite.name for suite in suites]
    for suite, path in zip(suites, paths, strict=True):
        suite.model_flag = model or ""
        if names.count(suite.name) > 1:
            suite.name = shown(path)
    if against:
        from stillgood.loading.suites.revisions import add_revisions

        add_revisions(suites, files, against, searched, varied=bool(model))
    return suites
