"""Reads files as they were at an earlier commit, without touching the work tree or its index."""

import os
import posixpath
import shlex
import tempfile
from bisect import bisect_left
from collections.abc import Callable, Collection
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from stillgood.core.errors import SuiteError
from stillgood.store.files import Folder, shown
from stillgood.store.git import git


class Snapshot:
    """The merge base of HEAD and `ref`. Its files are copied to a scratch folder as they are asked for."""

    def __init__(self, inside: Path, ref: str) -> None:
        root = git(inside, "rev-parse", "--show-toplevel")
        if root is None:
            raise SuiteError(
                f"--against needs git and a repository, and {shown(inside)} is in none. "
                "Record a baseline with `stillgood accept` instead."
            )
        self.root = Path(root).resolve()
        self.ref = ref
        self.commit = self._merge_base()
        self._scratch = tempfile.TemporaryDirectory(prefix="stillgood-")
        self._index = Path(self._scratch.name, "index")
        self.mirror = Path(self._scratch.name, "tree")
        self.mirror.mkdir()
        self._git("read-tree", self.commit)
        self._names = sorted(self._git("ls-files", "-z").split("\0"))
        self._copied: set[str] = set()

    def copy_of(self, path: Path) -> Path:
        """Where the old version of a file or folder is."""
        path = Path(os.path.normpath(path))
        if not path.is_relative_to(self.root):
            raise SuiteError(f"{shown(path)} is outside the repository.")
        name = path.relative_to(self.root).as_posix()
        if name not in self._copied:
            self._copied.add(name)
            self._copy(name)
        return self.mirror / name

    def _copy(self, name: str) -> None:
        prefix = "" if name == "." else name + "/"
        below = takewhile(lambda n: n.startswith(prefix), self._names[bisect_left(self._names, prefix) :])
        # A file among its parents is a link to a folder.
        above = [name, *(parent.as_posix() for parent in Path(name).parents)]
        names = [n for n in (*filter(self._has, above), *below) if n and not os.path.lexists(self.mirror / n)]
        if names:
            self._git("checkout-index", "-z", "--stdin", f"--prefix={self.mirror}/", stdin="\0".join(names))
        for link in (n for n in names if (self.mirror / n).is_symlink()):
            target = (self.mirror / link).readlink()
            (self.mirror / link).unlink()
            # A link that led back to the work tree would pass today's file off as the old one.
            with suppress(SuiteError):
                (self.mirror / link).symlink_to(self.copy_of(self.root / posixpath.dirname(link) / target))

    def files(self, is_wanted: Callable[[str], bool]) -> list[Path]:
        """The places in the work tree of the files that it has, chosen by their last name."""
        return [self.root / name for name in self._names if is_wanted(posixpath.basename(name))]

    def tracks(self, path: Path) -> bool:
        """Whether the work tree's index has this file."""
        return bool(git(self.root, "--literal-pathspecs", "ls-files", "--", str(path)))

    def is_the_work_tree(self, inputs: Collection[Path]) -> bool:
        """Whether no tracked file differs from it, and none of these files or folders holds a new one."""
        if git(self.root, "rev-parse", "HEAD") != self.commit:
            return False
        status = git(self.root, "--no-optional-locks", "status", "--porcelain", "-z", "--untracked-files=all")
        lines = [line for line in (status or "").split("\0") if line]
        if status is None or any(line[:2] != "??" for line in lines):
            return False
        untracked = [self.root / line[3:] for line in lines]
        return not any(each in inputs for path in untracked for each in (path, *path.parents))

    def has_changed(self, path: Path) -> bool:
        """Whether git sees a change to this file. One that it does not track counts as unchanged."""
        inside = Path(os.path.normpath(path)).is_relative_to(self.root)
        return inside and bool(
            git(
                self.root,
                "--literal-pathspecs",
                "diff",
                "--name-only",
                self.commit,
                "--",
                str(path),
                index=self._index,
            )
        )

    def _has(self, name: str) -> bool:
        place = bisect_left(self._names, name)
        return self._names[place : place + 1] == [name]

    def _git(self, *arguments: str, stdin: str = "") -> str:
        printed = git(self.root, "-c", "core.splitIndex=false", *arguments, stdin=stdin, index=self._index)
        if printed is None:
            raise SuiteError(f"git could not read the files of {self.ref}. Run `git fetch` and try again.")
        return printed

    def _merge_base(self) -> str:
        tip = git(self.root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{self.ref}^{{commit}}")
        if tip and (base := git(self.root, "merge-base", "HEAD", tip)):
            return base
        shallow = git(self.root, "rev-parse", "--is-shallow-repository") == "true"
        fetch = "git fetch --unshallow origin" if shallow else "git fetch origin"
        in_ci = " (with actions/checkout, set `fetch-depth: 0`)" if shallow else ""
        if tip is None and not self.ref.startswith("HEAD"):
            branch = self.ref.removeprefix("origin/")
            local = branch if branch == self.ref else f"refs/remotes/{self.ref}"
            fetch += " " + shlex.quote(f"{branch}:{local}")
        if tip is None:
            raise SuiteError(f"git has no ref `{self.ref}` here. Check its name, or run `{fetch}`{in_ci}.")
        if shallow:
            raise SuiteError(f"this clone is too shallow to compare with {self.ref}. Run `{fetch}`{in_ci}.")
        raise SuiteError(f"HEAD and {self.ref} share no commit. Name another ref, or use `stillgood accept`.")


class SnapshotFolder(Folder):
    """A suite's folder as it was in a snapshot."""

    def __init__(self, path: Path, snapshot: Snapshot) -> None:
        super().__init__(path)
        self._resolved = self.path.resolve()
        self._snapshot = snapshot

    def locate(self, relative: str) -> Path:
        return self._snapshot.copy_of(self._resolved / relative)

    def use_as_it_is(self, relative: str) -> None:
        if self._snapshot.has_changed(self._resolved / relative):
            raise SuiteError(f"{relative} has changed, and only today's can be run.")
