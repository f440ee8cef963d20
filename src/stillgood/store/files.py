"""Reading and writing users' files."""

import codecs
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path

import msgspec
import rs_chardet
import webencodings

from stillgood.core import limits
from stillgood.core.errors import SuiteError, Where
from stillgood.text.privacy import keys
from stillgood.text.strings import suggest, valid

_STARTED = time.time()
_BEYOND_ASCII = bytes(range(128, 256))
_supposed: ContextVar[tuple[Path, bytes] | None] = ContextVar("supposed", default=None)


def shown(path: Path) -> str:
    """A path as the user would type it from the current folder."""
    # pathlib takes ten times as long, and this is asked of every case file.
    absolute, here = os.path.abspath(path), os.getcwd()  # noqa: PTH100, PTH109
    inside = os.path.join(here, "")  # noqa: PTH118
    return valid("." if absolute == here else absolute.removeprefix(inside)).replace(os.sep, "/")


@contextmanager
def supposing(path: Path, content: bytes) -> Iterator[None]:
    """A block in which the file reads as `content`, so that an edit can be tried before it is written."""
    token = _supposed.set((path.resolve(), content))
    try:
        yield
    finally:
        _supposed.reset(token)


def read_bytes(path: Path, most: int = limits.FILE_BYTES) -> bytes:
    if (supposed := _supposed.get()) and supposed[0] == path.resolve():
        return supposed[1]
    try:
        if path.stat().st_size > most:
            limit = most // limits.MEGABYTE
            raise SuiteError(f"the file is larger than {limit} MB. Split it.", Where(shown(path)))
        return path.read_bytes()
    except FileNotFoundError:
        siblings = [sibling.name for sibling in path.parent.glob(f"*{path.suffix}")]
        hint = suggest(path.name, siblings) if 0 < len(siblings) < 30 else "Check the path."
        raise SuiteError(f"there is no file {shown(path)}. {hint}") from None
    except OSError as error:
        raise SuiteError(f"cannot read {shown(path)}: {error.strerror}.") from None


def read_text(path: Path, *, finished: bool = True) -> str:
    """A file's text, whatever its encoding, with `\\n` ending each line. A log may stop in mid-character."""
    text, _ = decode(read_bytes(path), path, finished=finished)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def decode(data: bytes, path: Path, *, finished: bool = True) -> tuple[str, codecs.CodecInfo]:
    """The text in a file's bytes, less any byte order mark, and its encoding."""
    guess = rs_chardet.detect_rs_enc_name(data if finished else data.rstrip(_BEYOND_ASCII))
    text, used = webencodings.decode(data, guess.replace("GBK", "gb18030"))  # The web reads them as one.
    if not used.name.lower().startswith("utf"):
        _refuse_stray_bytes(data, path)
    if "\0" in text:
        raise SuiteError("this is not a text file: it holds NUL bytes. Save it as UTF-8.", Where(shown(path)))
    return text, used.codec_info


def _refuse_stray_bytes(data: bytes, path: Path) -> None:
    """Read in another encoding for the sake of a few bytes, UTF-8 would be garbled throughout."""
    text = data.decode(errors="replace")
    stray, beyond_ascii = text.count("\ufffd"), len(text) - len(text.encode("ascii", "ignore"))
    if 0 < 2 * stray <= beyond_ascii:
        where = Where(shown(path), text.count("\n", 0, text.index("\ufffd")) + 1)
        raise SuiteError(
            "this UTF-8 file has a character in another encoding on this line. Retype it.", where
        )


class _Stamp(msgspec.Struct):
    format: int


def format_of(stored: str | bytes) -> int:
    """The format number in a JSON file of ours, whatever else it holds."""
    return msgspec.json.decode(stored, type=_Stamp).format


def write_atomically(
    path: Path, content: str | Iterable[bytes], *, durable: bool = True, verbatim: bool = False
) -> None:
    """Replace a file whole or not at all. Unless `durable`, that holds against a kill but not a power cut.

    Every key is hidden, except in a file that the user wrote, which must stay `verbatim`.
    """
    chunks = [content.encode()] if isinstance(content, str) else content
    if keys and not verbatim:
        chunks = map(partial(keys.hide_in_file, is_json=path.suffix.lower() in (".json", ".jsonl")), chunks)
    path = path.resolve() if path.is_symlink() else path
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.stillgood-draft")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if verbatim:
            remove_old_drafts(path.parent)
        try:
            with draft.open("wb", buffering=limits.MEGABYTE // 4) as file:
                if verbatim and path.exists():
                    draft.chmod(path.stat().st_mode)
                file.writelines(chunks)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise SuiteError(f"cannot write {shown(path)}: {error.strerror}. It was left as it was.") from None


def require_writable(path: Path) -> None:
    """For a file that is to be written once calls have been paid for. Nothing is left behind."""
    from tempfile import TemporaryFile

    try:
        TemporaryFile(dir=next(folder for folder in path.resolve().parents if folder.exists())).close()
    except OSError as error:
        raise SuiteError(f"cannot write {shown(path)}: {error.strerror}. Name another file.") from None


def refuse_inputs(reports: Iterable[Path], inputs: Callable[[], Iterable[Path]]) -> None:
    """`inputs` is asked only if a report would replace a file."""
    for report in reports:
        if report.exists() and any(path.exists() and report.samefile(path) for path in inputs()):
            raise SuiteError(
                f"{shown(report)} is an input, which the report would replace. Name another file."
            )


def remove_old_drafts(folder: Path) -> None:
    """Those that a killed process left. One that a neighbour is still writing is newer than we are."""
    for draft in folder.glob(".*.stillgood-draft"):
        with suppress(OSError):
            if draft.stat().st_mtime < _STARTED:
                draft.unlink()


class Folder:
    """The folder that a suite's paths are relative to. It remembers which paths were asked for."""

    environment: AbstractContextManager[None] = nullcontext()
    """A block with the suite's own `.env` in force, where the suites of a command have different ones."""
    unwritten: Path | None = None
    """A file of cases that may be missing or empty, as the command is about to add to it."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.used: set[Path] = set()
        self.references: dict[tuple[str, str], str] = {}
        """The `file://` value that gave a variable its text, by the variable's name and that text."""

    def locate(self, relative: str) -> Path:
        if "\0" in relative:
            raise SuiteError("a path holds a NUL, as `\\0` is in double quotes. Write it with `/`.")
        path = self.path / relative
        self.used.add(path)
        return path

    def runnable(self, relative: str) -> tuple["Folder", str]:
        """Where a script is to be loaded from, so that what it imports is of the same commit."""
        return self, relative

    def use_as_it_is(self, relative: str) -> None:
        """Say that today's file is used, whichever commit this folder stands for."""
        self.locate(relative)

    def read(self, relative: str) -> str:
        return read_text(self.locate(relative))
