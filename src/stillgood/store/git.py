"""Asks git."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

from stillgood.text.strings import fingerprint, valid

_CODE = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh")


def git(folder: Path, *arguments: str, stdin: str = "", index: Path | None = None) -> str | None:
    """What git prints, or None if it fails."""
    environment = os.environ | ({"GIT_INDEX_FILE": str(index)} if index else {})
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, input=os.fsencode(stdin), capture_output=True, env=environment
        )
    except OSError:
        return None
    return os.fsdecode(done.stdout).rstrip("\n") if done.returncode == 0 else None


def head_commit(folder: Path) -> str:
    """Empty outside a repository."""
    inside = any((parent / ".git").exists() for parent in (folder, *folder.parents))
    return (inside and git(folder, "rev-parse", "--short=10", "HEAD")) or ""


def uncommitted_edits(folder: Path, files: Iterable[str]) -> str:
    """A digest of the edits to tracked files, or else of those of `files` that are untracked. Or empty."""
    paths = [str(Path(file).absolute()) for file in files]
    edits = git(folder, "diff-index", "--patch", "HEAD", "--")
    if not edits and paths:
        edits = git(folder, "--literal-pathspecs", "ls-files", "--others", "--", *paths)
    return fingerprint(valid(edits)) if edits else ""


def working_state(folder: Path) -> str:
    """A digest of the commit and its uncommitted edits. Outside a repository, of the code in `folder`."""
    if commit := head_commit(folder):
        return fingerprint(commit, valid(git(folder, "diff", "HEAD") or ""))
    code = (path for path in folder.iterdir() if path.suffix in _CODE and path.is_file())
    return fingerprint([path.read_bytes() for path in sorted(code)])
