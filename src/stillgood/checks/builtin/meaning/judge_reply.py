"""Reads a judge's reply. Whatever is not plainly the judge's own verdict is an error."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from stillgood.core.chat import Output
from stillgood.core.errors import NoVerdict
from stillgood.text.json_text import NotJson, parse_json
from stillgood.text.strings import quoted, shorten

Choices = Sequence[str] | range
"""The verdicts that the judge may give: words, or the points of a scale."""

_REASONS = ("reason", "reasoning", "explanation")
_KEY = r"""(?<!\\)"(?:verdict|score)"\s*+:"""
_OPENING = r"(?m)^(?:```(?:json)? ?)?(?=\{)"
_LONGEST_BARE = 200


class Ruling(NamedTuple):
    verdict: Any
    reason: str


class _Unreadable(Exception):
    pass


def schema_of(choices: Choices, items: Sequence[str] = ()) -> dict[str, Any]:
    """Closed objects with every key required, as strict modes demand. The reason comes first."""
    kind = "integer" if isinstance(choices, range) else "string"
    one = closed({"reason": {"type": "string"}, key_of(choices): {"type": kind, "enum": list(choices)}})
    return closed(dict.fromkeys(items, one)) if items else one


def key_of(choices: Choices) -> str:
    return "score" if isinstance(choices, range) else "verdict"


def read_rulings(
    output: Output, *, choices: Choices, judged: Mapping[str, str], items: Sequence[str] = ()
) -> list[Ruling]:
    """One ruling for each of `items`, or else just one. `judged` holds the texts that the judge was shown."""
    if output.end != "finished":
        raise NoVerdict(f"the judge's reply was {output.end_detail or output.end.replace('_', ' ')}")
    reply = output.text.strip()
    try:
        if "{" not in reply and not items:
            if any(reply == text.strip() for name, text in judged.items() if name.startswith("answer")):
                raise _Unreadable("only repeats the answer")
            return [Ruling(_bare(reply, choices), "")]
        value = _own_json(reply, judged)
        if items and value.keys() != set(items):
            raise _Unreadable(f"does not have one verdict for each of the {len(items)} criteria")
        rulings = [_ruling(part, choices) for part in ([value[item] for item in items] or [value])]
        if len(re.findall(_KEY, reply)) != len(rulings):
            raise _Unreadable("gives more than one verdict")
        return rulings
    except _Unreadable as fault:
        raise NoVerdict(f"the judge's reply {fault}: {quoted(reply, 500)}") from None


def closed(properties: dict[str, Any]) -> dict[str, Any]:
    """The schema of an object with just these properties."""
    required = list(properties)
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def _own_json(reply: str, judged: Mapping[str, str]) -> dict[str, Any]:
    """The object that is the whole reply, or that ends it on lines of its own."""
    body = reply.removesuffix("```").rstrip()
    start = re.search(_OPENING, body)
    if start is None:
        raise _Unreadable("holds no verdict")
    before, core = body[: start.start()], body[start.end() :]
    try:
        value: dict[str, Any] = parse_json(core)
    except NotJson as error:
        raise _Unreadable(str(error)) from None
    if before.strip().lower() in ("", "```", "```json"):
        letters = _letters(core)
        borrowed = letters and any("{" in text and letters in _letters(text) for text in judged.values())
    else:
        # After prose, nothing tells a quotation from the judge's own words.
        borrowed = any(re.search(r"(?i)(?:verdict|score)\W{0,3}[:=]", text) for text in judged.values())
    if borrowed:
        raise _Unreadable("may be quoting a verdict from the text that it judged")
    return value


def _letters(text: str) -> str:
    return re.sub(r"\W+", "", text).lower()


def _ruling(value: Any, choices: Choices) -> Ruling:
    key = key_of(choices)
    if not isinstance(value, dict) or key not in value:
        raise _Unreadable(f"has no {key}")
    if others := value.keys() - {key, *_REASONS}:
        raise _Unreadable(f"has {quoted(min(others), 30)} beside its {key}")
    reason = next((text for name in _REASONS if isinstance(text := value.get(name), str)), "")
    return Ruling(_chosen(value[key], choices), shorten(reason, 600))


def _bare(reply: str, choices: Choices) -> Any:
    if not reply or len(reply) > _LONGEST_BARE:
        raise _Unreadable("holds no verdict" if reply else "is empty")
    word = re.sub(r"(?i)^(?:verdict|score)[* ]*:", "", reply.strip("*` ")).strip("*` ").removesuffix(".")
    if isinstance(choices, range):
        word = word.removesuffix(f"/{choices[-1]}")
    is_choice = any(word.casefold() == str(choice).casefold() for choice in choices)
    if not (is_choice or re.fullmatch(r"-?\d+(?:\.\d+)?", word)):
        raise _Unreadable("holds no verdict")
    return _chosen(word, choices)


def _chosen(given: Any, choices: Choices) -> Any:
    if isinstance(given, str | int | float) and not isinstance(given, bool):
        word = str(given).strip().casefold()
        for choice in choices:
            if word == str(choice).casefold() or (isinstance(choice, int) and word == f"{choice}.0"):
                return choice
    if isinstance(choices, range):
        raise _Unreadable(f"gives {quoted(given, 30)}, not a whole number from {choices[0]} to {choices[-1]}")
    raise _Unreadable(f"gives {quoted(given, 30)}, which is not one of {quoted(list(choices))}")
