"""Emails, phone numbers, cards, IBANs and US social security numbers."""

import re
from collections.abc import Iterator
from functools import lru_cache

from stillgood.text.privacy.phones import find_phones
from stillgood.text.privacy.spans import Span, in_order, plain

# Patterns stay as text, so that `re` compiles each only once a candidate is seen.
_SEVEN_DIGITS = r"[0-9](?:[ ()./-]{0,3}+[0-9]){6}"
_DOMAIN = r"@(?:[^\W_][\w-]{0,62}+\.){1,8}(?:[A-Za-z]{2,24}+|[^\W\d_]{2,24}+)"
_MAILBOX_BACKWARDS = r"[\w.%+-]++(?:'\w++)?"
_FILE_TYPES = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".js", ".css")
_IBAN_START = r"[0-9](?<=(?<![A-Za-z0-9])[A-Za-z]{2}[0-9])[0-9] ?[A-Za-z0-9]{4}"
_IBAN_LENGTHS = (
    "AD24 AE23 AL28 AT20 AZ28 BA20 BE16 BG22 BH22 BI27 BR29 BY28 CH21 CR22 CY28 CZ24 DE22 DJ27 DK18 DO28 "
    "EE20 EG29 ES24 FI18 FK18 FO18 FR27 GB22 GE22 GI23 GL18 GR27 GT28 HN28 HR21 HU28 IE22 IL23 IQ23 IS26 "
    "IT27 JO30 KW30 KZ20 LB28 LC32 LI21 LT20 LU20 LV21 LY25 MC27 MD24 ME22 MK19 MN20 MR27 MT31 MU30 NI28 "
    "NL18 NO15 OM23 PK24 PL28 PS29 PT25 QA29 RO24 RS22 RU33 SA24 SC31 SD18 SE24 SI19 SK24 SM27 SO23 ST25 "
    "SV28 TL23 TN24 TR26 UA29 VA22 VG24 XK20 YE30"
)
_IBAN_LENGTH = {entry[:2]: int(entry[2:]) for entry in _IBAN_LENGTHS.split()}
_CARD = r"(?a)(?<!\w)(?<!\d\.)(?=[2-6]|1800)"
_CARD += r"(?=(\d{12,19}|\d{4}([ -])\d{4,6}\2\d{4,5}(?:\2\d{1,4}(?!\d)){0,2})(?!\w|\.\d))"
_ISSUED = (
    r"4(?:\d{12}|\d{15}|\d{18})|(?:5[1-5]|2[2-7])\d{14}|3[47]\d{13}|3[0689]\d{12,17}|35\d{14,17}"
    r"|(?:2131|1800)\d{11}|(?:5[06-8]|6\d)\d{10,17}"
)
_DOUBLED = str.maketrans("0123456789", "0246813579")
_SSN = r"(?a)(?<!\w)(?<!\d[-.])(?!000|666)\d{3}([- ]?)(?!00)\d\d\1(?!0000)\d{4}(?!\w|[-.]\d)"
_SSN_CUE = r"(?i)(?:ssn|social.security)\D{0,25}\Z"
_LONG = 100_000


def find_personal_data(text: str) -> list[Span]:
    return list(_remembered(text)) if len(text) > _LONG else _find(text)


def _find(text: str) -> list[Span]:
    text = plain(text)
    spans = list(_emails(text)) if "@" in text else []
    spans += _ibans(text)
    if re.search(_SEVEN_DIGITS, text):
        spans += [*_cards(text), *_ssns(text)]
        # A phone number has no checksum, so it gets only what the others leave.
        spans += find_phones(_without(text, in_order(spans)))
    return in_order(spans)


_remembered = lru_cache(maxsize=4)(_find)
"""A long answer is searched by its checks, and then for each report."""


def _without(text: str, spans: list[Span]) -> str:
    pieces, end = [], 0
    for span in spans:
        pieces += [text[end : span.start], ";" * (span.end - span.start)]
        end = span.end
    return "".join([*pieces, text[end:]])


def _emails(text: str) -> Iterator[Span]:
    mailbox = re.compile(_MAILBOX_BACKWARDS).match
    for domain in re.finditer(_DOMAIN, text):
        at = domain.start()
        before = text[max(0, at - 64) : at]
        if "://" in before and re.search(r"://[^\s/,;]*\Z", before):
            continue  # A login in a URL.
        if before.split()[-1:] == ["git"] and text.startswith(":", domain.end()):
            continue  # A repository's address.
        name = mailbox(before[::-1])
        if name and not domain[0].lower().endswith(_FILE_TYPES) and (length := len(name[0].rstrip(".-"))):
            # In scripts without spaces, the words before an address run into it.
            latin = re.match(r"[!-\u024f]+", name[0][:length])
            yield Span("email", at - (latin.end() if latin else length), domain.end(), "an email address")


def _ibans(text: str) -> Iterator[Span]:
    for match in re.finditer(_IBAN_START, text):
        start = match.start() - 2
        length = _IBAN_LENGTH.get(text[start : start + 2].upper())
        whole = length and re.match(
            rf"(?a)(?: ?[^\W_]){{{length}}}(?!\w)", text[start : start + 2 * length + 1]
        )
        if whole:
            iban = whole[0].replace(" ", "")
            if int("".join(str(int(char, 36)) for char in iban[4:] + iban[:4])) % 97 == 1:
                yield Span("iban", start, start + whole.end(), "an IBAN")


def _cards(text: str) -> Iterator[Span]:
    issued, end = re.compile(_ISSUED).fullmatch, 0
    for match in re.finditer(_CARD, text):
        start, separator = match.start(), match[2] or " "
        ends_a_uuid = len(match[1]) == 12 and text[start - 1 : start] == "-"
        if start < end or ends_a_uuid:
            continue
        groups = match[1].split(separator)
        # An expiry date or a security code may follow the number.
        for count in range(len(groups), min(len(groups), 3) - 1, -1):
            digits = "".join(groups[:count])
            if issued(digits) and _passes_luhn(digits):
                end = start + len(digits) + count - 1
                yield Span("card", start, end, "a card number")
                break


def _passes_luhn(digits: str) -> bool:
    doubled = digits[-2::-2].translate(_DOUBLED)
    return (sum((digits[::-2] + doubled).encode()) - len(digits) * ord("0")) % 10 == 0


def _ssns(text: str) -> Iterator[Span]:
    for match in re.finditer(_SSN, text):
        if match[1] == "-" or re.search(_SSN_CUE, text[max(0, match.start() - 45) : match.start()]):
            yield Span("ssn", *match.span(), "a social security number")
