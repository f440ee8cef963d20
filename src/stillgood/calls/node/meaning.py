"""What a JavaScript or TypeScript function does, apart from its layout and what else its file holds."""

import re
from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct

_WORD = re.compile(r"[\w$]+")
_TOKEN = re.compile(
    r"(?P<blank>\s+|//.*|/\*(?s:.*?)(?:\*/|\Z))|[\w$]+|"
    r"""\"(?:[^"\\\n]|\\(?s:.))*+"|'(?:[^'\\\n]|\\(?s:.))*+'|."""
)
_TEMPLATE_PART = re.compile(r"(?s).(?:[^`\\$]|\\.|\$(?!\{))*+(?:`|\$\{)?")
_PATTERN = re.compile(r"/(?![/*])(?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*+\])++/")
_END_OF_VALUE = re.compile(r"""(?s)(?!(?:return|export|default|async)$).*[\w$)\]}"'`/]""")
_DEFINITION = re.compile(
    r"(?:export )?(default )?(?:async )?(?:const|let|var|function(?: \*)?|class|interface|type|enum) ([\w$]+)"
    r"|export (default)|(?:module \. )?exports \. ([\w$]+) ="
)
_EXPORTED_NAMES = re.compile(r"(?:export|module \. exports =) \{(?: [\w$]+ ,)*(?: [\w$]+)? \}(?: ;)?")


class _Statement(Struct):
    text: str
    """Its tokens, with a space between each two."""
    defines: set[str]
    """Empty where it does more than define names, and so may bear on anything."""


@lru_cache(maxsize=64)
def meaning_of_export(source: str, name: str) -> list[str]:
    """The statements that an export can reach, without comments. The name is empty for the default one."""
    statements = _statements(source)
    wanted, kept = {name.partition(".")[0] or "default"}, set[int]()
    while new := [
        at
        for at, each in enumerate(statements)
        if at not in kept and (not each.defines or each.defines & wanted)
    ]:
        kept.update(new)
        wanted.update(word for at in new for word in _WORD.findall(statements[at].text))
    return [statements[at].text for at in sorted(kept)]


def _statements(source: str) -> list[_Statement]:
    """Those at the top level, but for lists of exports, which would join every function to every other."""
    groups: list[list[tuple[str, int]]] = [[]]
    last = ""
    for token, depth, begins_line in _tokens(source):
        has_ended = last == ";" or (begins_line and _END_OF_VALUE.fullmatch(last))
        if not depth and has_ended and _WORD.match(token):
            groups.append([])
        groups[-1].append((token, depth))
        last = token
    return [each for each in map(_statement, groups) if not _EXPORTED_NAMES.fullmatch(each.text)]


def _statement(tokens: list[tuple[str, int]]) -> _Statement:
    text = " ".join(token for token, _ in tokens)
    if imported := re.match(r"(?:import|export(?= (?:type )?\{)) (.+?) from [\"']", text):
        return _Statement(text, set(_WORD.findall(imported[1])) - {"as", "type"})
    if not (defined := _DEFINITION.match(text)):
        return _Statement(text, set())
    outermost = " ".join(token for token, depth in tokens if not depth)
    names = [*filter(None, defined.groups()), *re.findall(r", ([\w$]+) =", outermost)]
    return _Statement(text, set(map(str.strip, names)))


def _tokens(source: str) -> Iterator[tuple[str, int, bool]]:
    """Each but comments, with how many brackets are open before it, and whether it begins a line."""
    opened: list[str] = []
    at, last, begins_line = 0, "", True
    while at < len(source):
        is_template = source[at] == "`" or (source[at] == "}" and opened[-1:] == ["${"])
        may_be_pattern = source[at] == "/" and not _END_OF_VALUE.fullmatch(last)
        found = (may_be_pattern and _PATTERN.match(source, at)) or (
            _TEMPLATE_PART if is_template else _TOKEN
        ).match(source, at)
        assert found
        token, at = found[0], found.end()
        if found.lastgroup == "blank":
            begins_line |= "\n" in token
            continue
        yield token, len(opened), begins_line
        last, begins_line = token, False
        if token[0] in ")]}":
            del opened[-1:]
        if token in ("(", "[", "{") or (is_template and token.endswith("${")):
            opened.append(token[-2:])
