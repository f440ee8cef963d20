"""Finds the part of a request that differs on every run, and so defeats the cache."""

import re
from array import array
from collections.abc import Sequence
from zlib import crc32

from stillgood.store.cache import Cache, cache_key
from stillgood.text.privacy import mask
from stillgood.text.strings import shorten

_TIME_OR_ID = re.compile(rb"\d:\d\d|\d{4}-\d\d|\d{6}|(?=[a-f]*\d)[\da-f]{8}", re.IGNORECASE)
_WORD = re.compile(rb'(?:[^ "\\]+|\\[^n])+[ "]*|\\n|.', re.DOTALL)
_LEAD_IN = 6
_NOWHERE = 2**32 - 1


def changing_part(cache: Cache, place: str, index: int, request: bytes) -> str | None:
    """The words in which `request` differs from the last that missed the cache at `place`.

    None unless they are a time or an id, or changed the time before too: other changes are edits.
    Only checksums of the words are saved.
    """
    key, words = cache_key("last miss", None, index, place.encode()), _WORD.findall(request)
    new = array("I", map(crc32, words))
    changed_at, *old = array("I", cache.read(key) or b"") or [_NOWHERE, *new]
    start, part = _NOWHERE, None
    if old != list(new):
        start = _alike(old, new)
        stop = len(new) - _alike(old[start:][::-1], new[start:][::-1])
        if start == changed_at or _TIME_OR_ID.search(b"".join(words[start : min(stop, start + 2)])):
            lead, changed = (_shown(words[max(0, start - _LEAD_IN) : start]), _shown(words[start:stop]))
            part = f"`{changed}`, after `{lead}`"
    cache.write(key, (array("I", [start]) + new).tobytes(), pinned=False)
    return part


def _alike(old: Sequence[int], new: Sequence[int]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((place for place, (one, other) in pairs if one != other), min(len(old), len(new)))


def _shown(words: list[bytes]) -> str:
    return shorten(mask(b"".join(words).decode(errors="replace").rstrip('" ')), 100)
