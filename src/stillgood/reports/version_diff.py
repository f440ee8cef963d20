"""What changed in the prompt and the model."""

from collections.abc import Sequence
from typing import Literal

from msgspec import json

from stillgood.core.chat import ModelCall
from stillgood.core.run import Version
from stillgood.text.strings import as_text

DiffMark = Literal["@", " ", "-", "+"]
"""A heading, or a line that is kept, removed or added."""


def version_diff(before: Version, now: Version) -> list[tuple[DiffMark, str]]:
    lines: list[tuple[DiffMark, str]] = []
    if before == Version():
        return lines
    from difflib import SequenceMatcher

    old_texts, new_texts = _texts(before), _texts(now)
    gone, come = old_texts.keys() - new_texts.keys(), new_texts.keys() - old_texts.keys()
    if len(gone) == len(come) == 1:
        old_texts[come.pop()] = old_texts.pop(gone.pop())  # Renamed.
    for name in new_texts | old_texts:
        old, new = old_texts.get(name, []), new_texts.get(name, [])
        if old == new:
            continue
        for group in SequenceMatcher(None, old, new).get_grouped_opcodes(1):
            lines.append(("@", name if name == "model" else f"{name}, line {group[0][3] + 1}"))
            for kind, old_start, old_stop, new_start, new_stop in group:
                if kind == "equal":
                    lines += [(" ", line) for line in old[old_start:old_stop]]
                else:
                    lines += [("-", line) for line in old[old_start:old_stop]]
                    lines += [("+", line) for line in new[new_start:new_stop]]
    return lines


def calls_version(calls: Sequence[ModelCall]) -> Version:
    """What an application sent in one sample, in the form that `version_diff` compares."""
    texts = {}
    for number, call in enumerate(calls, 1):
        settings = json.format(as_text({"model": call.model, **call.settings}))
        texts[f"call {number}, settings"] = settings
        for role in dict.fromkeys(message.role for message in call.messages):
            said = (message.content for message in call.messages if message.role == role)
            texts[f"call {number}, {role}"] = "\n".join(said)
    return Version(texts)


def new_changelog(before: Version, now: Version) -> list[str]:
    return [entry for entry in now.changelog if entry not in before.changelog]


def _texts(version: Version) -> dict[str, list[str]]:
    settings = [f"{name}: {as_text(value)}" for name, value in sorted(version.model.items())]
    return {name: text.splitlines() for name, text in version.prompts.items()} | {"model": settings}
