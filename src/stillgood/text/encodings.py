"""The likely encoding of a file that is not UTF-8."""

import re
from itertools import islice

import chardet

_SAMPLE_LINES = 2_000
_BEYOND_ASCII = rb"(?:[\x80-\xff][@-~]?)++"
_OF_ANOTHER_SCRIPT = rb"(?<![a-z\x80-\xff])(?!\xab\xa0)[\x80-\xff]{2,}+(?![a-z])"
"""Accents lie among ASCII letters, or pad a French quotation. Other scripts keep to themselves."""
_KANA = rb"[\x82\x83].[\x81-\x83]"
_AMONG_ASCII = ["cp1252", "cp1250", "cp1254", "cp1257", "cp932", "big5hkscs"]
_ODDS: dict[str | None, float] = {"cp1252": 1.5}
"""A lone sign or accent fits every Latin code page, and this is by far the commonest."""


def likely_encoding(data: bytes) -> str:
    """chardet's guess from the part that tells. Amid a suite's English, a few words would be outvoted."""
    lines = b"\n".join(islice((line for line in data.splitlines() if not line.isascii()), _SAMPLE_LINES))
    has_kana = re.search(_KANA, lines)
    in_words = sum(map(len, re.findall(_OF_ANOTHER_SCRIPT, lines)))
    if has_kana or 4 * in_words > len(lines) - len(lines.decode("ascii", "ignore")):
        # chardet matches nothing to a short Shift-JIS text that is mostly kana.
        otherwise = "cp932" if has_kana else "cp1252"
        words, web = b" ".join(re.findall(_BEYOND_ASCII, lines)), chardet.EncodingEra.MODERN_WEB
        found = chardet.detect(words, encoding_era=web, prefer_superset=True, no_match_encoding=otherwise)
    else:
        each = chardet.detect_all(
            lines, ignore_threshold=True, include_encodings=_AMONG_ASCII, compat_names=False
        )
        found = max(each, key=lambda one: one["confidence"] * _ODDS.get(one["encoding"], 1))
    return found["encoding"] or "cp1252"
