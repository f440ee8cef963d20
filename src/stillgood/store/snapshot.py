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

_SUBMODULE = "160000 "


class Snapshot:
    """The merge base of HEAD and `ref`. Its files are copied to a scratch folder as they are asked for."""

    def __init__(self, inside: Path, ref: str) -> None:
        root = git(inside, "rev-parse", "--show-toplevel")
        if root is None:
            raise SuiteError(
                f"--against needs git and a repository, and {shown(inside)} is in none that git "
                "will read (`git status` says why). Mend that, or record a baseline with `stillgood accept`."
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

    def write_to(self, folder: Path) -> list[Path]:
        """Write all its files. Returns those that are links."""
        folder.mkdir()
        self._git("checkout-index", "--all", f"--prefix={folder}/")
        return [folder / name for name in self._names if (folder / name).is_symlink()]

    def changed_files(self) -> list[Path]:
        """Those that differ in the work tree, or are new there and not ignored."""
        changed = self._git("diff", "--name-only", "--no-renames", "-z", self.commit, "--").split("\0")
        new = self._git("ls-files", "--others", "--exclude-standard", "-z").split("\0")
        return [self.root / name for name in sorted({*changed, *new}) if name]

    def unversioned(self) -> list[Path]:
        """The files and folders of the work tree that git ignores, and the submodules that are unchanged."""
        ignored = git(
            self.root, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z"
        )
        entries = self._git("ls-files", "--stage", "-z").split("\0")
        modules = [self.root / each.partition("\t")[2] for each in entries if each.startswith(_SUBMODULE)]
        paths = {self.root / name for name in (ignored or "").split("\0") if name}
        return sorted(path for path in paths if paths.isdisjoint(path.parents)) + [
            path for path in modules if not self.has_changed(path)
        ]

    def files(self, is_wanted: Callable[[str], bool]) -> list[Path]:
        """The places in the work tree of the files that it has, chosen by their last name."""
        return [self.root / name for name in self._names if is_wanted(posixpath.basename(name))]

    def has(self, path: Path) -> bool:
        """Whether it has this file."""
        path = Path(os.path.normpath(path))
        return path.is_relative_to(self.root) and self._has(path.relative_to(self.root).as_posix())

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
