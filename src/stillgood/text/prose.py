"""Counting words and sentences."""

import re

UNSPACED_LETTERS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
"""Thai, Lao, Burmese and Khmer, whose words only a dictionary can part."""

_ASCII_WORD = r'[0-9A-Za-z][^\s"]*'
_HAN_AND_KANA = "\u3040-\u30ff\u3400-\u9fff"
_WORD = rf'[{_HAN_AND_KANA}]|[^\W_][^\s"—{_HAN_AND_KANA}]*'
_MORE_ABBREVIATIONS = r"\b([Aa]pprox|incl|excl|est|avg|min|max|qty|ca|etc)\.(?= [a-z\d$€£(])"
# The segmenter is given English, since an answer's language is not known.
_FOREIGN_ABBREVIATIONS = (
    r"\b(?:z\. ?[BT]|d\. ?h|u\. ?a|p\. ?e[xj]|bzw|ggf|inkl|zzgl|evtl|vgl|Nr|Hr|Fr|Sra?|Srta|Sres|Dra|Uds?"
    r"|Avda|Mme|Mlle|Sig|Dott|Mio|Mrd)\.(?= \S)"
    r"|\b\d{1,2}\.(?= (?:Januar|Februar|März|Mai|Juni|Juli|Oktober|Dezember)\b)"
    r"|\b(?:[Aa]m|[Ii]m|[Aa]b|[Bb]is|[Zz]u[mr]|[Vv]om|[Dd]e[mnr]|[Dd]as) \d{1,2}\.(?= \w)"
    r"|[。！？](?=[」』][とっ])"
)
_WRAPPERS = ('""', "“”", "''", "()", "[]", "«»")


def words(text: str) -> list[str]:
    """What spaces and long dashes set apart, bar bare punctuation. Each Han or kana character is a word."""
    if text.isascii():
        return re.findall(_ASCII_WORD, text)
    parted = re.sub(f"[{UNSPACED_LETTERS}]+", lambda run: " ".join(dictionary_words(run[0])), text)
    return re.findall(_WORD, parted)


def dictionary_words(text: str) -> list[str]:
    """`text` cut at every edge of a word, with nothing left out."""
    from icu4py.breakers import WordBreaker

    return list(WordBreaker(text, "th"))


def count_sentences(paragraphs: list[str]) -> int:
    from sentencex import segment

    count = 0
    for paragraph in paragraphs:
        plain = " ".join(re.sub(r"\*+|_+\B|\B_+", "", paragraph).split())
        plain = re.sub(_MORE_ABBREVIATIONS, r"\1", plain)
        plain = re.sub(_FOREIGN_ABBREVIATIONS, "x", plain)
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
