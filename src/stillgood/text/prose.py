"""Counting words and sentences."""

import re

_ASCII_WORD = r'[0-9A-Za-z][^\s"]*'
_HAN_AND_KANA = "\u3040-\u30ff\u3400-\u9fff"
_WORD = rf'[{_HAN_AND_KANA}]|[^\W_][^\s"—{_HAN_AND_KANA}]*'
_MORE_ABBREVIATIONS = r"\b([Aa]pprox|incl|excl|est|avg|min|max|qty|ca|etc)\.(?= [a-z\d$€£(])"
_WRAPPERS = ('""', "“”", "''", "()", "[]", "«»")


def words(text: str) -> list[str]:
    """What spaces and long dashes set apart, bar bare punctuation. Each Han or kana character is a word."""
    return re.findall(_ASCII_WORD if text.isascii() else _WORD, text)


def count_sentences(paragraphs: list[str]) -> int:
    from sentencex import segment

    count = 0
    for paragraph in paragraphs:
        plain = " ".join(re.sub(r"\*+|_+\B|\B_+", "", paragraph).split())
        plain = re.sub(_MORE_ABBREVIATIONS, r"\1", plain)
        # The segmenter keeps a quotation whole, which would make any quoted answer one sentence.
        if plain[:1] + plain[-1:] in _WRAPPERS:
            plain = plain[1:-1]
        count += sum(any(map(str.isalnum, sentence)) for sentence in segment("en", plain))
    return count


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
