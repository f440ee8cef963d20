"""Keeps a prompt that has only a number for a name with its baselines, when the prompts change places."""

import re
from glob import escape
from itertools import count
from pathlib import Path

from stillgood.loading.promptfoo.prompts import PromptSource
from stillgood.store.baseline import SUFFIX, read_baseline
from stillgood.text.strings import best_pairs, likeness


def slug_of(name: str) -> str:
    """For the name of a baseline's file."""
    return re.sub(r"[^a-z0-9.]+", "-", name.lower()).strip("-.")[:80]


def keep_numbers(prompts: list[PromptSource], config: Path) -> None:
    """Each takes the number of the accepted prompt that is most like it, or else one that is free."""
    series: dict[str, dict[int, PromptSource]] = {}
    for prompt in prompts:
        if not prompt.label and (found := re.fullmatch(r"(.+) (\d+)", prompt.name)):
            series.setdefault(found[1], {})[int(found[2])] = prompt
    for stem, members in series.items():
        accepted = _accepted(config, stem)
        kept = best_pairs(
            {
                (place, number): (prompt.text == text, likeness(prompt.text, text), place == number)
                for place, prompt in members.items()
                for number, text in accepted.items()
            }
        )
        for place, prompt in members.items():
            if place not in kept:
                kept[place] = next(number for number in count(place) if number not in kept.values())
            prompt.name = f"{stem} {kept[place]}"


def _accepted(config: Path, stem: str) -> dict[int, str]:
    """The text in the baseline of each number."""
    start, texts = f"{config.stem}.{slug_of(stem)}-", {}
    for path in sorted(config.parent.glob(f"{escape(start)}[0-9]*{SUFFIX}")):
        number = int(re.split(r"\D", path.name.removeprefix(start))[0])
        if number not in texts and (baseline := read_baseline(path, mend=True)):
            parts = (lines for name, lines in baseline.prompts.items() if name.startswith(stem))
            texts[number] = baseline.model.get("prompt") or "\n".join(map("\n".join, parts))
    return texts
