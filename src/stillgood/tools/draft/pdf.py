"""The text of a PDF's pages. They are read in a process of their own, which can be ended."""

import json
import re
import subprocess
import sys
import unicodedata
from itertools import islice
from pathlib import Path
from random import Random

from stillgood.core import limits
from stillgood.core.errors import SuiteError
from stillgood.text.strings import valid

_PAGE_CHARS = 50_000


def pages_of(file: Path, most: int, seed: int) -> list[str]:
    """Up to `most` pages that have text, drawn at random. `SuiteError` says in brief why there are none."""
    command = [sys.executable, "-P", "-m", __name__, str(file), str(most), str(seed)]
    try:
        done = subprocess.run(command, capture_output=True, check=True, timeout=limits.PDF_SECONDS)
    except subprocess.TimeoutExpired:
        raise SuiteError(f"takes over {limits.PDF_SECONDS:g} s to read") from None
    except subprocess.CalledProcessError:
        raise SuiteError("cannot be opened") from None
    pages: list[str] | None = json.loads(done.stdout)
    if not pages:
        raise SuiteError("encrypted" if pages is None else "scanned, or has no text")
    return pages


def _read(file: Path, most: int, seed: int) -> list[str] | None:
    """None for one that is encrypted."""
    from pypdf import PdfReader
    from pypdf.errors import DependencyError

    try:
        reader = PdfReader(file)
    except DependencyError:  # It tries the empty password, for which AES takes another package.
        return None
    if reader.is_encrypted:
        return None
    order = Random(seed).sample(range(len(reader.pages)), len(reader.pages))
    texts = (_as_typed(reader.pages[number].extract_text()[:_PAGE_CHARS]) for number in order)
    return list(islice(filter(str.strip, texts), most))


def _as_typed(text: str) -> str:
    """Without ligatures, which an answer would not have."""
    return re.sub("[\ufb00-\ufb06]", lambda found: unicodedata.normalize("NFKC", found[0]), valid(text))


if __name__ == "__main__":
    json.dump(_read(Path(sys.argv[1]), *map(int, sys.argv[2:])), sys.stdout)
