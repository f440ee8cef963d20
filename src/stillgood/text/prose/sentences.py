"""Sentences, by Unicode's rules and a list of abbreviations."""

import re

from unicode_segmentation_rs import unicode_sentences

_NEVER_LAST = """
    Mr Mrs Ms Dr Prof Rev Hon Gen Col Capt Lt Sgt Gov Sen Rep Pres Mt Ft vs v cf viz e.g i.e E.g I.e P.S
    P.P.S z.B z.T d.h u.a p.ex p.ej bzw ggf inkl zzgl evtl vgl Nr Hr Fr Sra Srta Sres Dra Ud Uds Avda Mme
    Mlle Sig Dott Mio Mrd
"""
_SELDOM_LAST = """
    Sr Jr St st ST Ave Blvd Rd Apt Ste Inc Ltd Co Corp Bros Dept Univ Assn Ph.D Esq al etc approx Approx ca
    est Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec Mon Tue Tues Wed Thu Thur Thurs Fri
"""
_BEFORE_A_DETAIL = """
    incl excl avg min max qty misc dept govt fig figs vol ch pp sec ref ext tel Fig Figs Vol Ch Sec Ref Ext
    Tel Eq oz lb lbs ft sq hr hrs mins tsp tbsp pt pts
"""
_FIRST_WORDS = """
    A An The This That These Those There It I We You He She They My Our Your His Her Its Their If In On At
    As For But And So Then When While After However Please What How Why Do Is Are Let Thank Thanks
"""


def _any_of(words: str) -> str:
    return "(?:" + "|".join(words.split()).replace(".", r"\.\ ?") + ")"


_NO_END = re.compile(
    rf"""(?x)
    (?<![\w'’]) (?=\w{{1,6}}\.) (?:
        {_any_of(_NEVER_LAST)} \. (?=\ \S)
      | (?: {_any_of(_SELDOM_LAST)} | [A-Z] | [A-Za-z](?:\.[A-Za-z]){{1,5}} ) \.
        (?!\ {_any_of(_FIRST_WORDS)}\b(?!\.))
      | {_any_of(_BEFORE_A_DETAIL)} \. (?=\ [a-z\d$€£(])
      | (?:[Nn]os?|p|Art|Sat|Sun) \. (?=\ \d)
      | \d\d?\. (?=\ (?:Januar|Februar|März|Mai|Juni|Juli|Oktober|Dezember)\b)
    )
  | \b (?:[Aa]m|[Ii]m|[Aa]b|[Bb]is|[Zz]u[mr]|[Vv]om|[Dd]e[mnr]|[Dd]as) \ \d\d?\. (?=\ \w)
  | (?: \.\.\. | Yahoo! | [.!?]["”’')\]] ) (?=\ [a-z])  # The sentence goes on.
  | [!?] (?=[a-z\d=\[])  # In an address, or in code.
  | [。！？] (?=[」』][とっ])
    """
)
_QUOTED = re.compile(r'"[^"]{1,2000}+"|“[^“”]++”|«[^«»]++»|「[^「」]++」|\([^()]++\)|`[^`]{1,2000}+`')
_WRAPPERS = ('""', "“”", "''", "()", "[]", "«»")


def sentences(line: str) -> list[str]:
    """`line` cut after each sentence, with nothing left out. A quotation or a bracket is kept whole."""
    # The segmenter reads a copy of the same length, in which only true ends look like ends.
    copy = _NO_END.sub(lambda found: "X" * len(found[0]), line)
    copy = _QUOTED.sub(lambda found: re.sub(r"[.!?。！？](?=\W{0,9}\w)", ",", found[0]), copy)
    copy = re.sub(r"(?<=\. )(?:[a-z\d]|[^\w\s]{1,3}[a-z])", lambda found: "X" * len(found[0]), copy)
    copy = re.sub(r"\.(?=[^\w.]{40})", "!", copy)  # After a period, it looks ahead anew from every space.
    starts, end = [], 0
    for sentence in unicode_sentences(copy):
        starts.append(copy.index(sentence, end))
        end = starts[-1] + len(sentence)
    return [line[start:stop] for start, stop in zip([0, *starts[1:]], [*starts[1:], None], strict=True)]


def count_sentences(paragraphs: list[str]) -> int:
    count = 0
    for paragraph in paragraphs:
        plain = " ".join(re.sub(r"\*+|_+\B|\B_+", "", paragraph).split())
        # A quotation is kept whole, which would make any quoted answer one sentence.
        if plain[:1] + plain[-1:] in _WRAPPERS:
            plain = plain[1:-1]
        count += sum(any(map(str.isalnum, sentence)) for sentence in sentences(plain))
    return count
