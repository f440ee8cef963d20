"""How hard a text is to read."""

import re

from stillgood.text.prose.sentences import count_sentences
from stillgood.text.prose.words import words


def reading_grade(paragraphs: list[str]) -> float | None:
    """The Flesch-Kincaid grade, with syllables estimated from spelling. None without English-like prose."""
    every = words(" ".join(paragraphs).lower())
    spelt = [word for word in every if "a" <= word[0] <= "z"]
    if not spelt or 2 * len(spelt) < sum(word[0].isalpha() for word in every):
        return None
    syllables = {word: _syllables(word) for word in set(spelt)}
    per_word = sum(syllables[word] for word in spelt) / len(spelt)
    return 0.39 * len(every) / max(1, count_sentences(paragraphs)) + 11.8 * per_word - 15.59


def _syllables(word: str) -> int:
    vowels = len(re.findall(r"[aeiouy]+", word))
    silent = re.findall(r"(?:[^aeiouyl]e|[aeiouyl]le|[^aeiouytd]ed|[^aeiouycgsxzhl]es|[aeiouy]les)\b", word)
    return max(1, vowels - len(silent))
