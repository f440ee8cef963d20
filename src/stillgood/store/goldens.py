"""A folder of golden files: one a case, named by its id, holding an answer and nothing else."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from unicodedata import normalize

from stillgood.core.errors import SuiteError, Where
from stillgood.store.files import shown
from stillgood.text.privacy import mask_by_looks
from stillgood.text.strings import fingerprint

_LONGEST_NAME_BYTES = 100
_DEEPEST = 4
_PORTABLE = r"\w(?:[\w .,@+=()\[\]-]*[\w)\]-])?"
_DEVICE = r"(?i)(?:con|prn|aux|nul|com\d|lpt\d) *(?:\.|$)"


class Goldens:
    """Each folder is listed once, so that a name is matched exactly even on a case-blind disk."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._listings: dict[str, dict[str, list[str]]] = {}
        self._folded: dict[str, set[str]] = {}
        self._ids: dict[str, set[str]] = {}

    def claim(self, case_id: str) -> None:
        """Say that the case exists. A file that no case claims is stale."""
        self._ids.setdefault(_fold(case_id), set()).add(case_id)

    def find(self, case_id: str) -> Path | None:
        # A name that is not portable may still be in use, but it is never followed into another folder.
        usable = _is_portable(case_id) or "/" not in case_id
        composed = normalize("NFC", case_id)
        usable &= composed == case_id or composed not in self._ids.get(_fold(case_id), ())
        for name in (_escaped(case_id), *[case_id] * usable):
            folder, _, stem = name.rpartition("/")
            if files := self._listing(folder).get(normalize("NFC", stem)):
                if len(files) > 1:
                    message = f"{files[0]} and {files[1]} could each be its golden. Keep one."
                    raise SuiteError(message, Where(shown(self.path / folder)))
                return self.path / folder / files[0]
        return None

    def place(self, case_id: str, *, is_json: bool) -> Path:
        """Where the case's golden is, or else where it is about to be written."""
        if existing := self.find(case_id):
            return existing
        folder, _, stem = (case_id if self._is_free(case_id) else _escaped(case_id)).rpartition("/")
        listing = self._listing(folder)
        file = stem + (".json" if is_json else self._usual_suffix)
        listing[stem] = [file]
        self._folded[folder].add(_fold(stem))
        return self.path / folder / file

    def claimed(self) -> Iterator[Path]:
        return (path for ids in self._ids.values() for case_id in ids if (path := self.find(case_id)))

    def would_take(self, path: Path) -> bool:
        """Whether a file there is a case's golden, or would be taken for one."""
        if not (path := path.resolve()).is_relative_to(self.path):
            return False
        name = path.relative_to(self.path).with_suffix("").as_posix()
        return _fold(name) in self._ids or path in self.claimed()

    def unclaimed(self) -> list[Path]:
        """Files that look like goldens and belong to no case."""
        claimed = set(self.claimed())
        suffixes = {path.suffix for path in claimed}
        return sorted(
            path
            for folder, listing in self._listings.items()
            for stem, files in listing.items()
            for path in (self.path / folder / file for file in files)
            if path.suffix in suffixes and path not in claimed and stem.lower() != "readme"
        )

    def _is_free(self, case_id: str) -> bool:
        """Whether the id can name a new file as it is. Of ids that differ in capitals, the lower-case may."""
        if (
            not _is_portable(case_id)
            or normalize("NFC", case_id) != case_id
            or mask_by_looks(case_id) != case_id
        ):
            return False
        if len(self._ids.get(_fold(case_id), ())) > 1 and case_id != _fold(case_id):
            return False
        folder, _, stem = case_id.rpartition("/")
        self._listing(folder)
        return _fold(stem) not in self._folded[folder]

    @cached_property
    def _usual_suffix(self) -> str:
        names = (files[0] for stem, files in self._listing("").items() if stem.lower() != "readme")
        counts = Counter(suffix for name in names if (suffix := Path(name).suffix) != ".json")
        return max(sorted(counts), key=counts.__getitem__, default=".md")

    def _listing(self, folder: str) -> dict[str, list[str]]:
        """The folder's files, by stem."""
        if folder not in self._listings:
            try:
                with os.scandir(self.path / folder) as entries:
                    names = sorted(entry.name for entry in entries if entry.is_file())
            except FileNotFoundError:
                names = []
            except OSError as error:
                raise SuiteError(
                    f"cannot list {shown(self.path / folder)}: {error.strerror}. Name a folder of goldens."
                ) from None
            listing = self._listings[folder] = {}
            for name in names:
                stem, _, suffix = name.rpartition(".")
                if stem and name[0] != "." and suffix.isalnum():
                    listing.setdefault(normalize("NFC", stem), []).append(name)
            self._folded[folder] = set(map(_fold, listing))
        return self._listings[folder]


def _fold(name: str) -> str:
    return normalize("NFC", name).casefold()


def _is_portable(case_id: str) -> bool:
    parts = case_id.split("/")
    return len(parts) <= _DEEPEST and all(
        len(part.encode()) <= _LONGEST_NAME_BYTES
        and re.fullmatch(_PORTABLE, part)
        and not re.match(_DEVICE, part)
        and part.lower() != "readme"
        for part in parts
    )


def _escaped(case_id: str) -> str:
    """A name that any system allows, and that no other id has."""
    readable = re.sub(r"[^A-Za-z0-9_]+", "-", mask_by_looks(case_id))[:60].strip("-") or "case"
    return f"{readable}-{fingerprint(case_id)}"
