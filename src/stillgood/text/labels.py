"""Which of some labels a text names."""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from stillgood.text.search import Reading, is_whole

_SEPARATOR = r"(?<=[^\W_])[\s_-]+(?=[^\W\d_])|(?<=[^\W\d_])[\s_-]+(?=\d)"
_BETWEEN_WORDS = r"[ \t*`_-]*+"
_EMPHASIS = r"(?<![^\W_])_++|(?<!_)_++(?![^\W_])"
_NEGATIVE_LABEL = r"(?:not|non|no)[\s_-]+(.+)"
_CONTEXT = 70
_AFTER_A_LABEL = (
    "is|was|or|and|nor|as|because|since|for|given|seems|would|could|should|might|fits|best|has|with"
    "|it|I|the|that|this|there|he|she|they|we|you|not"
)

# Words that are spelt like a label but are none: "a cat", "no doubt", "I'd", "i.e.", "X-ray" and "f(a) = b".
_LOOKALIKES = re.compile(
    rf"\b(?:a|no|No|I|(?<![a-z,] )A)(?= (?!(?:{_AFTER_A_LABEL})\b)[*\"]*+[a-z])|\b(?:a|no)(?= (?!I\b)[A-Z\d])"
    r"|\bI(?='[a-z]| would| should| could| was)|(?<=\w')[a-z]\b"
    r"|\b[A-Za-z](?:\.[A-Za-z]\b)++|\b[Nn]/[Aa]\b|\b[A-Za-z](?=-[a-z]{2})"
    r"|(?<=[\w\\]\()[A-Za-z]\b|\b[a-z](?= ?[=+^<>,] ?[\w\\])|(?<=[=+^-] )[a-z]\b"
)
# The 5 of "4/5" and both ends of "a scale of 1 to 5".
_SCALE = re.compile(r"(?<=\d)\** ?(?:/|out of) ?\d++|(?<=scale )(?:of|from) \d++ ?(?:-|to) ?\d++")

_MARKS = r"""[\s*`"'(\[{]*+"""
_NEGATION = re.compile(
    r"(?:(?:\b(?:not|cannot|non|no|never|neither|nor|without|rather than|instead of|hardly|far from|unlikely"
    r"|anything but|nicht|kein\w*|pas|não)|n't)"
    r"(?:[ *]++(?:an?|the|be|to|it|it's|this|that|is|es|as|like|really|very|so|quite|at all|think|believe|say"
    r"|consider(?:ed)?|classif(?:y|ied)|call|seems?|appears?|looks?|option|choose|select|une?|de"
    r"|(?!only|merely|simply)\w{3,}ly|always|longer|too|(?:case|example|signs?|evidence|indication) of"
    r"|(?<=this )\w+))*"
    r"""[ *`"'(\[-]++|不是|不|非|ไม่ใช่|ไม่)\Z"""
)
_DOUBT = re.compile(r"\b(?:whether|(?:sure|know|tell|clear|determine) if) [\w' ]*+\Z")
_DENIAL = re.compile(
    r"""[*`"')\]]*+(?:-free\b| is (?:incorrect|wrong|not (?:correct|right|the))"""
    r"|[:?][ *]*+(?:no|false)\b(?! \w)| değil|では(?:ない|ありません)|じゃない|[이가] 아[니닙])"
)
_CUE = re.compile(
    r"(?:(?P<final>final )?(?:answer|label|category|class|classification|verdict|choice|sentiment|intent"
    r"|rating|score|result|decision|conclusion|overall|(?:correct|best|right) option"
    r"|antwort|réponse|respuesta|答案)"
    r"""(?:[*"]*+ ?[:=>]|(?: to (?:the|this|your) question)? (?:is|would be|will be):?|是)"""
    r"|\bi(?:'d|'ll| would| will)? (?:choose|select|pick|go with|say):?|\bclassif\w++ (?:\w++ ){0,2}as"
    rf"|(?P<boxed>\\boxed\{{(?:\\text\w*+)?)){_MARKS}(?:(?:option|letter|an?) {_MARKS})?\Z"
)
# What may stand between two labels that are offered side by side: a gloss on the first, then "or" or a comma.
_ALTERNATIVE = re.compile(
    r"""[*`"')\]]*+(?:(?:[.:]| for)? ?(?:\([^()\n]*+\)|"[^"\n]*+")|[.)] [^.\n]{1,60}?(?=,? (?:or|and) ))?"""
    rf"(?:,? (?:or|and)(?: maybe| possibly| perhaps)? | ?[,/|&] ?){_MARKS}(?:option {_MARKS})?"
)
_CONDITION = re.compile(r"""(?:\bif|[,"] then)\b[^.:\n]*+\Z""")
_PAIRS = {"[]", "()", "**", "``", "{}", "><", "【】"}
_ONLY_MARKS = re.compile(r"[\W_]*+")
_ENDS_A_LEAD = re.compile(r"[*`\"']*+(?:[.:)!]| -)\s")


class _Rank(IntEnum):
    STRAY = 0
    SET_APART = 1
    """Bracketed, bold, alone on a line or leading one."""
    STATED = 2
    """After "Answer:", or alone on the last line."""
    FINAL = 3
    """After "Final answer:"."""


class _Mention(NamedTuple):
    start: int
    end: int
    label: str


class Labels:
    """The labels of one classifier."""

    def __init__(self, labels: Sequence[str], ignore_case: bool, whole_words: bool, literal: bool) -> None:
        self.reading = Reading.for_wanted(" ".join(labels), ignore_case, literal)
        self._whole_words = whole_words
        self.spelt = {self.reading.read(label).strip(): label for label in labels}
        """Each label, by its text as it is read."""
        words = {label: _words(read) for read, label in self.spelt.items()}
        self._patterns = {
            label: re.compile(_BETWEEN_WORDS.join(map(re.escape, each))) for label, each in words.items()
        }
        self._opposites = {
            other: label
            for read, label in self.spelt.items()
            if (negative := re.fullmatch(_NEGATIVE_LABEL, read, re.IGNORECASE))
            for other in words
            if words[other] == _words(negative[1])
        }

    def exactly(self, text: str) -> str | None:
        """The label that is the whole of `text`."""
        return self.spelt.get(self.reading.read(text).strip())

    def named(self, text: str) -> list[str]:
        """The labels that `text` puts forward most plainly. One that it denies is not among them."""
        if label := self.exactly(text):
            return [label]
        text = self._without_lookalikes(text)
        mentions = list(self._affirmed(text))
        ranks = [_rank(text, mention) for mention in mentions]
        # In "the answer is A or B", both are stated.
        pairs = [(at, at + 1) for at in range(len(mentions) - 1) if _are_peers(text, *mentions[at : at + 2])]
        for one, other in [*pairs, *reversed(pairs)]:
            ranks[one] = ranks[other] = max(ranks[one], ranks[other])
        best = max(ranks, default=None)
        return list(
            dict.fromkeys(one.label for one, rank in zip(mentions, ranks, strict=True) if rank == best)
        )

    def _without_lookalikes(self, text: str) -> str:
        """`text` as it is read. Capitals tell "A" from "a", so the lookalikes go before the capitals do."""

        def hidden(word: re.Match[str]) -> str:
            is_label = any(map(self.exactly, re.split("[./]", word[0]))) and not self._begins_a_label(word)
            return "\0" if is_label else word[0]

        text = re.sub(_EMPHASIS, "*", self.reading._replace(ignore_case=False).read(text))
        return self.reading.read(_LOOKALIKES.sub(hidden, _SCALE.sub("", text)))

    def _begins_a_label(self, word: re.Match[str]) -> bool:
        """Whether a longer label starts here, as "no opinion" or "N/A" may."""
        rest = self.reading.read(word.string[word.start() : word.start() + _CONTEXT])
        return any(pattern.match(rest) for label, pattern in self._patterns.items() if not label.isalpha())

    def _affirmed(self, text: str) -> Iterator[_Mention]:
        negated_end = None
        for start, end, label in self._mentions(text):
            if _DOUBT.search(before := _before(text, start)):
                continue
            negation = _NEGATION.search(before)
            # In "not spam or ham", the "not" is of both.
            is_negated = negation or (negated_end and text[negated_end:start] == " or ")
            # But "not spam or spam" offers both.
            negated_end = end if is_negated and label not in self._opposites else None
            if not (is_negated or _DENIAL.match(text[end : end + _CONTEXT].lower())):
                yield _Mention(start, end, label)
            elif label in self._opposites:
                yield _Mention(start - len(negation[0]) if negation else start, end, self._opposites[label])

    def _mentions(self, text: str) -> Iterator[_Mention]:
        """Each in turn, but none that lies inside a longer one."""
        found = [
            _Mention(*match.span(), label)
            for label, pattern in self._patterns.items()
            for match in pattern.finditer(text)
            if not self._whole_words or is_whole(text, *match.span())
        ]
        reach = (0, 0)
        for mention in sorted(found, key=lambda mention: (mention.start, -mention.end)):
            if mention.end > reach[1] or mention[:2] == reach:
                reach = mention[:2]
                yield mention


def _words(label: str) -> list[str]:
    return re.split(_SEPARATOR, re.sub(_EMPHASIS, "*", label))


def _before(text: str, place: int) -> str:
    return text[max(0, place - _CONTEXT) : place].lower()


def _are_peers(text: str, one: _Mention, other: _Mention) -> bool:
    return bool(_ALTERNATIVE.fullmatch(text, one.end, other.start))


def _rank(text: str, mention: _Mention) -> _Rank:
    before, after = _before(text, mention.start), text[mention.end : mention.end + _CONTEXT]
    if (cue := _CUE.search(before)) and not _CONDITION.search(before):
        return _Rank.FINAL if cue["final"] or cue["boxed"] else _Rank.STATED
    earlier_lines, _, lead = before.rpartition("\n")
    leads = bool(_ONLY_MARKS.fullmatch(lead))
    # A line that follows one of a word or two may be the end of a list.
    follows_prose = len(earlier_lines.strip().rpartition("\n")[2].split()) > 2
    if leads and follows_prose and "-" not in lead and _ONLY_MARKS.fullmatch(text, mention.end):
        return _Rank.STATED
    is_alone = leads and (_ONLY_MARKS.fullmatch(after.partition("\n")[0]) or _ENDS_A_LEAD.match(after))
    return _Rank.SET_APART if is_alone or before[-1:] + after.lstrip(".!")[:1] in _PAIRS else _Rank.STRAY
