"""A folder of documents, cut into passages."""

import os
import re
import zlib
from collections.abc import Iterator
from html.parser import HTMLParser
from importlib.util import find_spec
from itertools import chain, zip_longest
from pathlib import Path
from random import Random
from textwrap import wrap
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

from stillgood.core import limits
from stillgood.core.errors import SuiteError, Where, the_extra
from stillgood.store.files import read_text, shown
from stillgood.text.templates import is_template
from stillgood.tools.draft.pdf import pages_of

_TEXT = (".md", ".markdown", ".mdx", ".txt", ".text", ".rst", ".adoc")
_HTML = (".html", ".htm")
_WORD = ".docx"
_PDF = ".pdf"
_LITTER = re.compile(r"(?i)[.].*|~\$.*|.*~|node_modules|__\w+|thumbs\.db|desktop\.ini")
_FRONT_MATTER = re.compile(r"\A(---|\+\+\+)[ \t]*\n(?s:.*?)\n\1[ \t]*$", re.MULTILINE)
_BROKEN_ARCHIVE = (BadZipFile, zlib.error, EOFError, LookupError, RuntimeError, ValueError)
_PASSAGE_CHARS = 1_200
_FEWEST_CHARS = 20


class Documents:
    """The documents in or at `path`. Only as many are read as it takes to have `most` passages."""

    def __init__(self, path: Path, most: int, seed: int) -> None:
        if not path.exists():
            raise SuiteError(f"there is no folder {shown(path)}. Give --from a folder of documents.")
        self.root = path if path.is_dir() else path.parent
        self._most, self._seed = most, seed
        self.files: list[Path] = []
        self.skipped: dict[str, list[str]] = {}
        """The names of the files that cannot be used, by the reason."""
        for file in _walk(path) if path.is_dir() else [path]:
            if file.suffix.lower() not in (*_TEXT, *_HTML, _WORD, _PDF):
                self._skip(file, "not text, Markdown, HTML, Word or PDF")
            elif file.suffix.lower() == _PDF and not find_spec("pypdf"):
                self._skip(file, f"a PDF needs {the_extra('pdf').rstrip('.')}")
            elif is_template(shown(file)):
                self._skip(file, "a check would take its name for a template")
            else:
                self.files.append(file)
        self.passages = self._spread(most, Random(seed))
        """Each with its file. Every file has one before any has two."""
        if not self.passages:
            why = "".join(f" {names[0]}: {reason}." for reason, names in self.skipped.items())
            raise SuiteError(
                f"no document can be read.{why} Save them as text or Markdown.", Where(shown(path))
            )

    def name(self, file: Path) -> str:
        return shown(file).removeprefix(f"{shown(self.root)}/")

    def _spread(self, most: int, rng: Random) -> list[tuple[Path, str]]:
        by_file = []
        for file in rng.sample(self.files, len(self.files)):
            if passages := self._read(file):
                by_file.append([(file, text) for text in rng.sample(passages, min(most, len(passages)))])
            if len(by_file) == most:
                break
        return list(filter(None, chain.from_iterable(zip_longest(*by_file))))[:most]

    def _read(self, file: Path) -> list[str]:
        try:
            found = chain.from_iterable(map(_passages, self._texts_of(file)))
            passages = [each for each in found if len(each) >= _FEWEST_CHARS]
        except SuiteError as error:
            self._skip(file, error.message.rstrip("."))
        except (OSError, *_BROKEN_ARCHIVE, ElementTree.ParseError):
            self._skip(file, "cannot be opened")
        else:
            if passages:
                return passages
            self._skip(file, "almost empty")
        return []

    def _texts_of(self, file: Path) -> list[str]:
        """Of a PDF, only as many pages as could be used."""
        if file.suffix.lower() != _PDF:
            return [_text_of(file)]
        _require_small(file.stat().st_size, limits.PDF_BYTES)
        return pages_of(file, self._most, self._seed)

    def _skip(self, file: Path, why: str) -> None:
        self.skipped.setdefault(why, []).append(self.name(file))


def _walk(root: Path) -> Iterator[Path]:
    """Links are not followed out of the folder, since what is read is sent to a model."""
    inside = root.resolve()
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if not _LITTER.fullmatch(name))
        for file in (Path(folder, name) for name in sorted(names) if not _LITTER.fullmatch(name)):
            if file.is_file() and (not file.is_symlink() or file.resolve().is_relative_to(inside)):
                yield file


def _text_of(file: Path) -> str:
    if file.suffix.lower() == _WORD:
        with ZipFile(file) as archive:
            body = archive.getinfo("word/document.xml")
            _require_small(body.file_size)
            paragraphs = ElementTree.fromstring(archive.read(body)).iterfind(".//{*}p")
        return "\n\n".join("".join(map(_word_text, each.iterfind(".//{*}r/*"))) for each in paragraphs)
    _require_small(file.stat().st_size)
    text = read_text(file)
    return _Page(text).text if file.suffix.lower() in _HTML else _FRONT_MATTER.sub("", text)


def _word_text(element: ElementTree.Element) -> str:
    return {"t": element.text or "", "tab": " ", "br": "\n"}.get(element.tag.rpartition("}")[2], "")


def _require_small(size: int, most: int = limits.DOCUMENT_BYTES) -> None:
    if size > most:
        raise SuiteError(f"larger than {most // limits.MEGABYTE} MB")


def _passages(text: str) -> Iterator[str]:
    """Whole paragraphs, as far as they fit."""
    passage = ""
    for paragraph in re.split(r"\n\s*\n", text):
        for piece in wrap(paragraph, _PASSAGE_CHARS) if len(paragraph) > _PASSAGE_CHARS else [paragraph]:
            if len(passage) + len(piece) > _PASSAGE_CHARS and len(passage) > _PASSAGE_CHARS // 4:
                yield passage
                passage = ""
            passage = f"{passage}\n\n{piece}".strip()
    yield passage


class _Page(HTMLParser):
    """The text of a web page, without its code and its menus."""

    _UNREAD = ("script", "style", "template", "nav", "footer", "svg")
    _INLINE = ("a", "abbr", "b", "code", "em", "i", "mark", "small", "span", "strong", "sub", "sup", "u")

    def __init__(self, html: str) -> None:
        super().__init__()
        self._pieces: list[str] = []
        self._unread = 0
        # The parser raises on some `<![`, and reads the rest again for each comment that is never closed.
        self.feed(html.replace("<![", "<!-[") + "<!-- -->")
        self.close()
        self.text = "".join(self._pieces)

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._cross(tag, 1)

    def handle_endtag(self, tag: str) -> None:
        self._cross(tag, -1)

    def handle_data(self, data: str) -> None:
        if not self._unread:
            self._pieces.append(re.sub(r"\s+", " ", data))

    def _cross(self, tag: str, step: int) -> None:
        if tag in self._UNREAD:
            self._unread = max(0, self._unread + step)
        if tag not in self._INLINE:
            self._pieces.append("\n\n")
