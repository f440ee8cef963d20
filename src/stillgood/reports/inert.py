"""Keeps users' and models' text from acting on a terminal or a CI log."""

import re

# Controls, line separators, lone surrogates and the marks that reorder text.
_ACTIVE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_LOG_COMMAND = re.compile(r"##(?=\[|vso\[|teamcity\[)|^([^\S\n]*):(?=:)", re.MULTILINE | re.IGNORECASE)


def visible(text: str) -> str:
    """`text` with each control character, line feeds and tabs aside, written out as an escape."""
    if text.isprintable():  # Much quicker than the search.
        return text
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text)


def defused(text: str) -> str:
    """`text` with the markers of CI runners' log commands broken up."""
    return _LOG_COMMAND.sub(lambda found: found[0] + " ", text) if "::" in text or "##" in text else text
