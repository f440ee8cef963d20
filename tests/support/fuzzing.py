"""Seeded ways to spoil a valid sample."""

import json
import re

import yaml

_PIECES = [*"\"'`\\/{}[]()<>#$%&*+-=.,:;|~!?@_ \t\n\r\0aZ07é²٣İß。😀\u2028\u0301\ufeff"]
_PIECES += [
    "{{",
    "}}",
    "{%",
    "%}",
    "{#",
    "#}",
    "---\n",
    "\r\n",
    ": ",
    "- ",
    "\\ud83d",
    "%25",
    "&#",
    "9" * 5000,
]
_ODD = [
    None,
    True,
    0,
    -1,
    1.5,
    10**30,
    1e308,
    "",
    " ",
    "x",
    "\0",
    "é²",
    "{{",
    "{x}",
    "[1]",
    "file://",
    "x" * 300,
]
_ODD += [[], [None], [[]], [1], ["x"], [{}], {}, {"": None}, {"x": [1]}, {"type": []}]


def spoilt(text, chance):
    """`text` after a few edits to its characters or, if it spells data, to that."""
    for _ in range(chance.choice([1, 1, 2, 4])):
        text = (chance.random() < 0.6 and _with_odd_data(text, chance)) or _with_odd_text(text, chance)
    return text


def swollen(text, chance):
    """A function from a length to `text` with a short stretch repeated to that length."""
    start, end = _stretch(text, chance)
    repeated = chance.choice([text[start:end], text[start : start + 1], chance.choice(_PIECES)]) or " "
    rest = chance.choice([text[end:], text[end:], "", "\x01"])
    return lambda length: text[:start] + repeated * (length // len(repeated)) + rest


def _stretch(text, chance):
    start = chance.randint(0, len(text))
    return start, start + chance.choice([0, 1, 2, 3, 5, 8, 13, 40])


def _with_odd_text(text, chance):
    start, end = _stretch(text, chance)
    new = chance.choice(["", text[slice(*_stretch(text, chance))], *chance.choices(_PIECES, k=3)])
    return text[:start] + new + text[end if chance.random() < 0.97 else len(text) :]


def _with_odd_data(text, chance):
    """The data is the front matter, the JSON on one line, or else the whole text."""
    found = re.match(r"(?s)---\n(.*?)\n---", text)
    lines = list(re.finditer(r"(?m)^(?:data: )?(\{.*\})$", text))
    start, end = found.span(1) if found else chance.choice(lines).span(1) if lines else (0, len(text))
    try:
        data = json.loads(
            json.dumps(yaml.load(text[start:end], getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
        )
    except (yaml.YAMLError, ValueError, TypeError):
        return None
    if not (places := list(_places(data))):
        return None
    (holder, key), (other, other_key) = chance.choices(places, k=2)
    copy = json.loads(json.dumps(other[other_key]))
    holder[key] = chance.choice([*chance.choices(_ODD, k=4), copy, [holder[key]]])
    if chance.random() < 0.15:
        del holder[key]
    return text[:start] + (yaml.safe_dump(data) if found else json.dumps(data)) + text[end:]


def _places(data):
    for key in data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ():
        yield data, key
        yield from _places(data[key])
