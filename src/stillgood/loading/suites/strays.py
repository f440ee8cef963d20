"""Files that show that a suite has gone missing: a baseline with no suite, or a suite under a wrong name."""

import re
from collections.abc import Sequence
from contextlib import suppress
from glob import escape
from pathlib import Path

from stillgood.core.errors import SuiteError, Where
from stillgood.engine.suite import Suite
from stillgood.loading.suites.discovery import baseline_of, is_promptfoo_name, is_suite_file
from stillgood.loading.suites.extends import bases_of
from stillgood.store.baseline import SUFFIX, read_baseline
from stillgood.store.files import read_text, shown
from stillgood.store.git import git


def refuse_strays(suites: Sequence[Path], others: Sequence[Path] = ()) -> None:
    refuse_orphans(find_orphans(suites, others))


def refuse_orphans(orphans: Sequence[Path]) -> None:
    for orphan in orphans:
        raise SuiteError(
            "this baseline has no suite. If the suite was renamed, moved or removed on purpose, "
            "`stillgood accept --changed` does the same to the baseline.",
            Where(shown(orphan)),
        )


def find_orphans(suites: Sequence[Path], others: Sequence[Path] = ()) -> list[Path]:
    """The baselines with no suite, among `others` from `find_suites` or beside a suite that has none.

    Raises `SuiteError` if one of `others` is a misnamed suite.
    """
    named = {suite.resolve() for suite in suites}
    for path in others:
        unrun = not path.name.endswith(SUFFIX) and path.resolve() not in named
        like_a_suite = unrun and re.search(r'(?m)^(cases|extends) *:|"cases" *:', read_text(path))
        if like_a_suite and not any(path.resolve() in bases_of(suite) for suite in suites):
            raise SuiteError(
                "this looks like a suite, but under this name it is never run. Name it like "
                "NAME.stillgood.yaml, or else less like that.",
                Where(shown(path)),
            )
    lacking = {suite.parent for suite in suites if not baseline_of(suite).exists()}
    beside = [path for folder in lacking for path in folder.glob(f"*{SUFFIX}")]
    owned = {baseline_of(suite).resolve() for suite in suites}
    baselines = {path.resolve() for path in (*others, *beside) if path.name.endswith(SUFFIX)}
    return sorted(filter(_is_orphan, baselines - owned))


def find_orphaned_parts(suites: Sequence[Suite]) -> list[Path]:
    """The baselines of a promptfoo config's suites whose prompt or provider is gone, or has another name."""
    owned = {suite.baseline for suite in suites}
    configs = {suite.file for suite in suites if suite.file and not is_suite_file(suite.file.name)}
    return sorted(
        path
        for config in configs
        for path in config.parent.glob(f"{escape(config.stem)}*{SUFFIX}")
        if path not in owned
        and (baseline := read_baseline(path, mend=True))
        and config.name in _spellings(baseline.suite or "")
    )


def _is_orphan(path: Path) -> bool:
    if any(is_suite_file(each.name) and baseline_of(each) == path for each in path.parent.iterdir()):
        return False
    with suppress(SuiteError):  # Another tool's file may have such a name.
        if baseline := read_baseline(path, mend=True):
            # Format 1 does not say whether its suite had a file, as one from pytest or from code has not.
            if baseline.format == 1:
                return path.name == f"stillgood{SUFFIX}" or (
                    "pytest" not in baseline.model and _git_had_suite_of(path)
                )
            # A suite under any other kind of name runs only when it is named.
            return bool(baseline.suite) and not any(
                path.with_name(name).exists() for name in _spellings(baseline.suite or "")
            )
    return False


def _spellings(name: str) -> list[str]:
    """A config keeps its baselines if it is saved in another format."""
    stem = name.rpartition(".")[0]
    return [f"{stem}.{ending}" for ending in ("yaml", "yml", "json")] if is_promptfoo_name(name) else [name]


def _git_had_suite_of(baseline: Path) -> bool:
    names = [f"{baseline.name.removesuffix(SUFFIX)}.stillgood.{ending}" for ending in ("yaml", "yml")]
    return bool(git(baseline.parent, "--literal-pathspecs", "log", "-1", "--format=%h", "--", *names))
