"""The suites of one command."""

from collections.abc import Sequence
from pathlib import Path

from stillgood.engine.suite import Suite
from stillgood.loading.suites.isolation import read_dotenvs
from stillgood.loading.suites.readers import Reader, open_readers
from stillgood.loading.suites.strays import find_orphaned_parts, refuse_orphans, refuse_strays
from stillgood.store.files import Folder, shown


def load_file(path: Path, *, model: str | None = None, against: str | None = None) -> list[Suite]:
    """The suites in one file. A baseline that has lost its suite is an error."""
    refuse_strays([path])
    suites = load_suites([path], model=model, against=against)
    refuse_orphans(find_orphaned_parts(suites))
    return suites


def load_suites(
    paths: Sequence[Path],
    *,
    model: str | None = None,
    against: str | None = None,
    searched: Sequence[Path] = (),
    dotenv: bool = False,
    unwritten: Path | None = None,
) -> list[Suite]:
    """The suites in these files, each with a name of its own. `model` replaces the id of theirs.

    `searched` are the folders in which the files were found. With `dotenv`, their `.env` files are read.
    `unwritten` is a file that cases are about to be added to, which may be listed though it has none yet.
    """
    folders = [Folder(path.parent) for path in paths]
    if dotenv:
        read_dotenvs(folders)
    files, suites = list[Reader](), []
    for folder, path in zip(folders, paths, strict=True):
        folder.unwritten = unwritten and unwritten.resolve()
        with folder.environment:
            readers = open_readers(folder, path.name)
            files += readers
            suites += [reader.suite(model) for reader in readers]
    names = [suite.name for suite in suites]
    for suite, file in zip(suites, files, strict=True):
        suite.model_flag = model or ""
        if names.count(suite.name) > 1:
            suite.name = ": ".join(filter(None, [shown(file.path), suite.part]))
    if against:
        from stillgood.loading.suites.revisions import add_revisions

        add_revisions(suites, files, against, searched, varied=bool(model))
    return suites
