"""Phone numbers. They have no checksum, so their shape and the words beside them decide."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from stillgood.text.privacy.spans import Span

_RUN = r"(?a)(?:\(?\+|\()?\d++(?:(?:[ .-]|[ .-]?\(|\)[ .-]?)\d++)*+"
_EXTENSION = r"(?ai) ?(?:x|ext\.? ?)\d{1,5}\b"
_NORTH_AMERICAN = (
    r"(?a)(?<![\d.+-])(?:(?:\+|00)?1[ .-]?)?"
    r"(?:\(\d{3}\)[ -]?\d{3}[ .-]|\d{3}([ .-])\d{3}[-.]|[2-9]\d\d \d{3} (?!000))\d{4}(?!\d|[.-]\d)"
)
_SOMETHING_ELSE = (
    r"(?:19|20)\d\d([-.])[01]?\d\1[0-3]?\d(?: .*)?|[0-3]?\d([-.])[0-3]?\d\2(?:19|20)\d\d(?: .*)?"  # A date.
    r"|(?:19|20)\d\d-(?:19|20)\d\d|\d\d?\.\d\d-\d\d?\.\d\d"  # Years or hours.
    r"|\(?\+?\d+\.\d+|\+?\d{1,3}(?:[ .]\d{3})*[ .]000"  # An amount.
    r"|(?:[12]?\d?\d\.){3}[12]?\d?\d"  # An IP address.
)
_CUE_BEFORE = (
    r"(?:phone|(?<![a-z])(?:tel|telefon|tel[eé]fono|mobile?|cell|fax|call(?:ed|ing|back)?|dial|ring|sms"
    r"|whatsapp|hotline|(?:text|reach|contact) (?:me|us|him|her|them)|(?:my|contact) number)(?![a-z]))"
    r"[^\d.!?;,]{0,24}\.?\s*\Z"
)
_CUE_AFTER = r"[ (-]{1,3}(?:phone|mobile|cell|fax|office|home|work)\)?[ \t]*(?:[\n,;.\\]|\Z)"
_OTHER_LABEL = (
    r"(?:[$€£¥]|(?<!phone)(?<!phone )(?<!cell )(?<!fax )(?<!tel )#"
    r"|(?<![a-z])(?:(?:case|account)[ _](?:number|no)"
    r"|(?:order|invoice|ticket|ref|reference|tracking|serial|sku|isbn|id"
    r"|imei|timestamp)(?:[ _](?:number|no))?))"
    r"(?: is)?[\s:=#\"'.]*\Z"
)
_TRUNK_ZERO_REGIONS = ("GB", "FR", "DE", "AU", "IN", "JP", "NL", "CH", "ZA")
_KINDS_OF_NUMBER = (
    "fixed_line mobile toll_free premium_rate shared_cost personal_number voip pager uan voicemail"
)


def find_phones(text: str) -> Iterator[Span]:
    extension = re.compile(_EXTENSION).match
    end = 0
    for run in re.finditer(_RUN, text):
        # No label or cue reaches past an earlier number, which spares a table of them the long searches.
        reach = max(0, end - 2, run.start() - 45)
        start, end = run.span()
        if end - start < 7:
            continue
        whole = extension(text, end) or run
        before, after = text[reach:start].lower(), text[whole.end() : whole.end() + 16].lower()
        if run[0].isdigit() and not (before + after).islower():
            continue  # Bare digits need a cue, and no letter is near.
        if re.search(r"[a-z0-9]_?\Z", before[-2:]) and run[0][0].isdigit():
            continue
        if end - start <= 25 and _is_phone(run[0], before, after):
            unclosed = run[0][0] == "(" and ")" not in run[0]
            yield Span("phone", start + unclosed, whole.end(), "a phone number")
        elif not re.search(r"[a-z0-9]-\Z", before[-2:]):
            # A street number or a year may stand right beside it.
            for inner in re.finditer(_NORTH_AMERICAN, run[0]):
                if inner.start() or not re.search(_OTHER_LABEL, before):
                    last = whole.end() if inner.end() == len(run[0]) else start + inner.end()
                    yield Span("phone", start + inner.start(), last, "a phone number")
            if run[0][0] == "+" and (length := _international_prefix(run[0][:25])):
                yield Span("phone", start, start + length, "a phone number")


def _is_phone(number: str, before: str, after: str) -> bool:
    digits = sum(map(str.isdigit, number))
    if (
        not 7 <= digits <= 15
        or re.match(r"[a-z_%]|[:,]\d\d\b", after)
        or re.fullmatch(_SOMETHING_ELSE, number)
    ):
        return False
    international = "+" in number
    if not international and re.search(_OTHER_LABEL, before):
        return False
    if re.search(_CUE_BEFORE, before) or re.match(_CUE_AFTER, after):
        return True
    if international:
        return bool(re.fullmatch(_NORTH_AMERICAN, number)) or _is_possible(number)
    national = number.lstrip("(").startswith("0") and digits >= 9 and not number.isdigit()
    return national and not before.endswith("-") and _is_assigned(number)


def _international_prefix(run: str) -> int:
    """The length of the number that begins a longer run of digits, or 0."""
    ends = [space.start() for space in re.finditer(" ", run) if space.start() > 9]
    return next((end for end in reversed(ends) if _is_assigned(run[:end])), 0)


@lru_cache(maxsize=4096)
def _is_possible(number: str) -> bool:
    import phonenumbers

    try:
        reason = phonenumbers.is_possible_number_with_reason(phonenumbers.parse(number))
    except phonenumbers.NumberParseException:
        return False
    return reason == phonenumbers.ValidationResult.IS_POSSIBLE


@lru_cache(maxsize=4096)
def _is_assigned(number: str) -> bool:
    import phonenumbers

    def as_dialled_in(region: str) -> phonenumbers.PhoneNumber:
        if national:  # Nothing is left to parse.
            return phonenumbers.PhoneNumber(phonenumbers.country_code_for_region(region), int(digits))
        return phonenumbers.parse(number, region)

    digits = re.sub(r"\D", "", number)
    national = "+" not in number and re.match("0(?!0|10)", digits)  # 00 and 010 may lead abroad.
    try:
        return any(phonenumbers.is_valid_number(as_dialled_in(one)) for one in _regions_for(number, digits))
    except phonenumbers.NumberParseException:
        return False


def _regions_for(number: str, digits: str) -> Iterator[str]:
    """Those in which it may be dialled, and only one of those that read it alike. Parsing is slow."""
    exits = set()
    if "+" in number:
        yield _TRUNK_ZERO_REGIONS[0]
    for region in _TRUNK_ZERO_REGIONS if digits.startswith("0") else ():
        abroad, at_home = _dialling_in(region)
        if not abroad.match(digits):
            if at_home.fullmatch(digits):
                yield region
        elif abroad not in exits:
            exits.add(abroad)
            yield region


@cache
def _dialling_in(region: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """How a call abroad begins, and all the numbers that have the region's country code."""
    import phonenumbers

    plan_of: Any = phonenumbers.PhoneMetadata.metadata_for_region
    plan = plan_of(region)
    sharing = map(plan_of, phonenumbers.region_codes_for_country_code(plan.country_code))
    kinds = (getattr(each, kind) for each in sharing for kind in _KINDS_OF_NUMBER.split())
    numbers = "|".join(kind.national_number_pattern for kind in kinds if kind)
    return (
        re.compile(f"(?:{plan.international_prefix})(?!0)"),
        re.compile(f"(?:{plan.national_prefix_for_parsing})?(?:{numbers})"),
    )
