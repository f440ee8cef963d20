"""Which of the baseline's tests are still there, as far as what pytest collected can tell."""

from collections.abc import Collection, Mapping
from pathlib import Path

import pytest

from stillgood.store.baseline import entry_name


def is_a_selection(config: pytest.Config, markers: Collection[str]) -> bool:
    """Whether some of our tests are picked out of their files. `-m` with one of `markers` picks them all."""
    by_mark = config.getoption("markexpr", "").strip() not in ("", *markers)
    return by_mark or bool(config.getoption("deselect", None)) or picks_by_name(config)


def picks_by_name(config: pytest.Config) -> bool:
    """Whether only a few tests are wanted, as while working on them. Every CI run may well have an `-m`."""
    picks = (config.getoption(name, None) for name in ("lf", "keyword", "stepwise"))
    return any(picks) or any("::" in argument for argument in config.args)


def missing_tests(
    names: Collection[str], tests: list[pytest.Item], files: Mapping[str, str], config: pytest.Config
) -> list[str]:
    """Those of `names` whose file was collected whole and lacks them, or is gone from a folder that was.

    `files` has the outcome of each file's collection.
    """
    present = {entry_name(item.nodeid) for item in tests} if names else set()
    if config.getoption("lf", False) or any("::" in argument for argument in config.args):
        return []
    unseen = _unseen_files(names, files, config)

    def is_missing(file: str) -> bool:
        return files.get(file) == "passed" or (file in unseen and not unseen[file].exists())

    return [name for name in names if name not in present and is_missing(_file_of(name))]


def skipped_tests(names: Collection[str], files: Mapping[str, str], config: pytest.Config) -> list[str]:
    """Those of `names` whose file skipped itself, or was passed over though no option says so.

    A run that collects none of their files is another job's, such as that of the unit tests.
    """
    ignores = config.getoption("ignore", None) or config.getoption("ignore_glob", None)
    is_other_job = files.keys().isdisjoint(map(_file_of, names))
    unseen = {} if ignores or is_other_job else _unseen_files(names, files, config)
    skipped = {file for file, path in unseen.items() if path.exists()}
    skipped |= {file for file, outcome in files.items() if outcome == "skipped"}
    return [name for name in names if _file_of(name) in skipped]


def _unseen_files(names: Collection[str], files: Mapping[str, str], config: pytest.Config) -> dict[str, Path]:
    """The files of `names` that belong in a folder which was searched, and that were not collected."""
    folders = [(config.invocation_params.dir / argument).resolve() for argument in config.args]
    paths = {file: (config.rootpath / file).resolve() for file in set(map(_file_of, names)) - files.keys()}
    return {file: path for file, path in paths.items() if any(map(path.is_relative_to, folders))}


def _file_of(name: str) -> str:
    return name.partition("::")[0]
