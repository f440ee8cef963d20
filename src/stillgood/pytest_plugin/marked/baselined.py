"""Which of the baseline's tests are still there, as far as what pytest collected can tell."""

from collections.abc import Collection, Mapping

import pytest

from stillgood.store.baseline import entry_name


def is_a_selection(config: pytest.Config) -> bool:
    """Whether the command line picks tests out of their files."""
    picks = (config.getoption(name, None) for name in ("lf", "keyword", "markexpr", "deselect", "stepwise"))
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
    folders = [(config.invocation_params.dir / argument).resolve() for argument in config.args]

    def is_missing(name: str) -> bool:
        file = name.partition("::")[0]
        path = (config.rootpath / file).resolve()
        return files.get(file) == "passed" or (not path.exists() and any(map(path.is_relative_to, folders)))

    return [name for name in names if name not in present and is_missing(name)]
