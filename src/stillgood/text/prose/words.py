"""Words, in any script."""

import re

from stillgood.core.errors import NoVerdict, the_extra

UNSPACED_LETTERS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
"""Thai, Lao, Burmese and Khmer, whose words only a dictionary can part."""

_ASCII_WORD = r'[0-9A-Za-z][^\s"]*'
_HAN_AND_KANA = "\u3040-\u30ff\u3400-\u9fff"
_WORD = rf'[{_HAN_AND_KANA}]|[^\W_][^\s"—{_HAN_AND_KANA}]*'


def words(text: str) -> list[str]:
    """What spaces and long dashes set apart, bar bare punctuation. Each Han or kana character is a word."""
    if text.isascii():
        return re.findall(_ASCII_WORD, text)
    parted = re.sub(f"[{UNSPACED_LETTERS}]+", lambda run: " ".join(dictionary_words(run[0])), text)
    return re.findall(_WORD, parted)


def dictionary_words(text: str) -> list[str]:
    """`text` cut at every edge of a word, with nothing left out."""
    try:
        from icu4py.breakers import WordBreaker
    except ImportError:
        raise NoVerdict(f"words in Thai, Lao, Khmer or Burmese need {the_extra('language')}") from None
    return list(WordBreaker(text, "th"))
