"""Finds suite files."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise, product
from pathlib import Path

from stillgood.core.errors import SuiteError
from stillgood.loading.suites.extends import bases_of, is_whole
from stillgood.store.baseline import SUFFIX
from stillgood.store.files import read_bytes, read_text, shown

_SUITE_NAME = re.compile(r"(?:(.+)\.)?stillgood\.ya?ml", re.IGNORECASE)
_CONFIG_NAME = re.compile(r"promptfooconfig\.(?:ya?ml|json|[cm]?[jt]s)")
_NOT_OURS = frozenset({"node_modules", "site-packages", "__pycache__"})


def is_suite_file(name: str) -> bool:
    return _SUITE_NAME.fullmatch(name) is not None


def is_promptfoo_name(name: str) -> bool:
    return _CONFIG_NAME.fullmatch(name) is not None


def is_promptfoo_config(path: Path) -> bool:
    """One under another name is known by its `providers`."""
    if is_suite_file(path.name) or not path.is_file():
        return False
    if path.name.startswith("promptfoo"):
        return True
    keys = set(re.findall(r'(?m)(?:^|")(providers|targets|cases)"? *:', read_text(path)))
    return bool(keys) and "cases" not in keys


def suite_stem(path: Path) -> str:
    """`triage` for `triage.stillgood.yaml`."""
    found = _SUITE_NAME.fullmatch(path.name)
    return (found[1] or "stillgood") if found else path.stem


def baseline_of(suite: Path) -> Path:
    return suite.with_name(suite_stem(suite) + SUFFIX)


def find_suites(paths: Sequence[Path], others: list[Path] | None = None) -> list[Path]:
    """The files among `paths`, and the suites below the folders. With no paths, those below this folder.

    A folder with no suite of ours gives its promptfoo configs, and any folder those that have a baseline.
    To `others` are added the files in those folders that look like baselines, or nearly like suites.
    """
    found: dict[Path, Path] = {}
    for path in paths or [Path()]:
        if not path.exists():
            try:
                read_bytes(path)
            except SuiteError as error:
                raise SuiteError(f"no cases ran: {error.message}") from None
        files = sorted(_below(str(path))) if path.is_dir() else []
        suites = [file for file in files if is_suite_file(file.name)] if path.is_dir() else [path]
        if path.is_dir() and len(suites) > 1:
            suites = _without_bases(suites)
        configs = [file for file in files if is_promptfoo_name(file.name)]
        configs = [config for config in configs if not suites or was_accepted(config)]
        for one, other in pairwise(configs):
            if one.parent == other.parent:
                raise SuiteError(
                    f"{shown(one)} and {shown(other)} would share their baselines. Name the one to run."
                )
        suites += configs
        files = [file for file in files if not is_promptfoo_name(file.name)]
        if others is not None:
            others += [file for file in files if not is_suite_file(file.name)]
        if not suites:
            near = [shown(file) for file in files if not file.name.endswith(SUFFIX)]
            raise SuiteError(
                f"no cases ran: there is no stillgood.yaml or NAME.stillgood.yaml in {shown(path)}/. "
                + (f"Is {near[0]} misnamed?" if near else "Run `stillgood init` to write one.")
            )
        found |= {suite.resolve(): suite for suite in suites}
    return list(found.values())


def was_accepted(config: Path) -> bool:
    """Whether a promptfoo config has a baseline."""
    beside = (file.name for file in config.parent.iterdir())
    return any(name.startswith(f"{config.stem}.") and name.endswith(SUFFIX) for name in beside)


def is_only_a_base(file: Path, top: Path) -> bool:
    """Whether the suites below `top` extend this file, and it is not one of them."""
    with suppress(SuiteError):
        suites = find_suites([top])
        return file not in suites and any(file.resolve() in bases_of(suite) for suite in suites)
    return False


def _without_bases(suites: list[Path]) -> list[Path]:
    """One that others extend, that lacks cases or a target and that never ran is only their base."""
    bases = {base for suite in suites if b"extends" in read_bytes(suite) for base in bases_of(suite)}
    return [
        suite
        for suite in suites
        if not bases or suite.resolve() not in bases or baseline_of(suite).exists() or is_whole(suite)
    ]


def is_searched(file: Path, top: Path) -> bool:
    """Whether a search of the folder `top` would come to this file."""
    inside = file.is_relative_to(top := top.resolve())
    return inside and all(map(_is_searched, file.relative_to(top).parts))


def _is_searched(name: str) -> bool:
    return name[0] != "." and name not in _NOT_OURS


def _below(top: str) -> Iterator[Path]:
    for folder, folders, files in os.walk(top):
        if "pyvenv.cfg" in files or "conda-meta" in folders:
            folders.clear()
            continue
        folders[:] = filter(_is_searched, folders)
        for name in filter(_is_searched, files):
            if is_suite_file(name) or is_promptfoo_name(name) or may_be_stray(name):
                yield Path(folder, name)


def may_be_stray(name: str) -> bool:
    """Whether it is named like a baseline, or nearly like a suite."""
    return not is_suite_file(name) and (name.endswith(SUFFIX) or _is_near_miss(name))


def _is_near_miss(name: str) -> bool:
    """Whether one letter more, less, changed or swapped would make it a suite's name."""
    name = f".{name.lower()}"
    if ("good" not in name and "stil" not in name) or name.endswith(("~", ".xml")):
        return False
    from difflib import SequenceMatcher

    for ending, more in product((".stillgood.yaml", ".stillgood.yml"), (-1, 0, 1)):
        written = name[-len(ending) - more :]
        shared = sum(block.size for block in SequenceMatcher(None, written, ending).get_matching_blocks())
        if max(len(written), len(ending)) - shared == 1:
            return True
    return False
