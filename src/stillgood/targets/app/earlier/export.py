"""A commit's files in a scratch folder, with what they need of the files that git ignores."""

import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from stillgood.core import limits
from stillgood.core.errors import NoVerdict
from stillgood.store.snapshot import Snapshot
from stillgood.store.state import FOLDER_NAME, INSTALLED_FOLDERS

Edits = Mapping[Path, bytes | None]
"""The new content of files, by their place in the work tree. None removes one."""

_MOST_COPIED = 256 * limits.MEGABYTE
_BUILT_FOLDERS = re.compile(
    rf"{re.escape(FOLDER_NAME)}|\.git|__pycache__|\.\w+_cache|build|dist|out|target|\.next"
)
_CODE = re.compile(r".*\.(py[cd]?|[cm]?[jt]sx?|so|dylib|dll|exe|jar|class|wasm|node|sh|rb|php|whl)")


class Export:
    """Nothing is written until a place in it is asked for.

    Ignored data is today's, as installed packages are. Ignored code is left out: it was made from today's.
    """

    def __init__(self, snapshot: Snapshot, edits: Edits | None = None) -> None:
        self.snapshot = snapshot
        self._edits = edits or {}
        self._room = _MOST_COPIED

    def place(self, path: Path) -> Path:
        """Where a file or folder of the work tree is. Any other stays where it is."""
        inside = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
        if not inside.is_relative_to(self.snapshot.root) or _is_installed(inside, self.snapshot.root):
            return path
        return self.root / inside.relative_to(self.snapshot.root)

    def moved(self, text: str) -> str:
        """An argument or a variable's value, with its paths leading here instead of to the work tree."""
        if str(self.snapshot.root) not in text:
            return text
        places = (self.place(Path(part)) if os.path.isabs(part) else part for part in text.split(os.pathsep))  # noqa: PTH117
        return os.pathsep.join(map(str, places))

    def environment(self, variables: Mapping[str, str]) -> dict[str, str]:
        """These variables, for a process that is to see nothing of today's code."""
        own = {name: self.moved(value) for name, value in variables.items()}
        path = [str(Path(__file__).with_name("startup")), own.get("PYTHONPATH")]
        return own | {
            "PYTHONPATH": os.pathsep.join(filter(None, path)),
            "TMPDIR": str(self.root.parent),  # What today's code left there may hold its prompt.
            "STILLGOOD_WORK_TREE": str(self.snapshot.root),
            "STILLGOOD_EXPORT": str(self.root),
        }

    def close(self) -> None:
        """Remove its files now, and not at exit."""
        if "root" in vars(self):
            self._scratch.cleanup()

    @cached_property
    def root(self) -> Path:
        self._scratch = tempfile.TemporaryDirectory(prefix="stillgood-", ignore_cleanup_errors=True)
        root = Path(self._scratch.name).resolve() / (self.snapshot.root.name or "tree")
        try:
            self._fill(root)
        except OSError as error:
            raise NoVerdict(f"the files of {self.snapshot.ref} cannot be exported: {error}") from None
        return root

    def _fill(self, root: Path) -> None:
        for link in self.snapshot.write_to(root):
            target = os.path.normpath((self.snapshot.root / link.relative_to(root)).parent / link.readlink())
            link.unlink()
            link.symlink_to(self._inside(root, Path(target)))
        for path, content in self._edits.items():
            self._edit(self._inside(root, path), content, path)
        for path in self.snapshot.unversioned():
            self._lend(path, root)

    def _inside(self, root: Path, path: Path) -> Path:
        return (
            root / path.relative_to(self.snapshot.root) if path.is_relative_to(self.snapshot.root) else path
        )

    def _edit(self, file: Path, content: bytes | None, today: Path) -> None:
        if content is None:
            file.unlink(missing_ok=True)
            return
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
        if today.exists():
            shutil.copymode(today, file)

    def _lend(self, path: Path, root: Path) -> None:
        copy = self._inside(root, path)
        if _BUILT_FOLDERS.fullmatch(path.name) or copy.is_symlink() or copy.is_file():
            return
        copy.parent.mkdir(parents=True, exist_ok=True)
        if path.name in INSTALLED_FOLDERS and path.is_dir():
            self._link_packages(path, root)
        elif path.is_symlink():
            copy.symlink_to(self._inside(root, path.resolve()))
        elif _is_environment(path) or (path / ".git").exists():
            shutil.rmtree(copy, ignore_errors=True)  # A submodule's is there, empty.
            copy.symlink_to(path)
        elif path.is_dir():
            for each in path.iterdir():
                self._lend(each, root)
        elif path.is_file() and not _is_code(path):
            self._copy(path, copy)

    def _copy(self, path: Path, copy: Path) -> None:
        """A copy keeps what the old code writes from the work tree. Keys are not copied, nor is very much."""
        if ".env" in path.name or (size := path.stat().st_size) > self._room:
            copy.symlink_to(path)
        else:
            self._room -= size
            shutil.copyfile(path, copy)

    def _link_packages(self, folder: Path, root: Path) -> None:
        """One by one, since a workspace's packages are links to today's code."""
        self._inside(root, folder).mkdir(exist_ok=True)
        for path in folder.iterdir():
            if path.name.startswith("@") and path.is_dir():
                self._link_packages(path, root)
            elif not os.path.lexists(link := self._inside(root, path)):
                real = path.resolve()
                link.symlink_to(real if _is_installed(real, self.snapshot.root) else self._inside(root, real))


def is_source(path: Path, root: Path) -> bool:
    """Whether a file of the work tree is the project's own, and not installed or compiled."""
    return "__pycache__" not in path.parts and not _is_installed(path, root) and not path.is_symlink()


def _is_code(path: Path) -> bool:
    return bool(_CODE.fullmatch(path.name)) or (not path.suffix and os.access(path, os.X_OK))


def _is_environment(folder: Path) -> bool:
    return os.path.exists(folder / "pyvenv.cfg") or os.path.exists(folder / "conda-meta")  # noqa: PTH110


def _is_installed(path: Path, root: Path) -> bool:
    below = (each for each in (path, *path.parents) if each != root and each.is_relative_to(root))
    return any(each.name in INSTALLED_FOLDERS or _is_environment(each) for each in below)
