"""Numbers as tokens, each with its sign, separators, scale and unit. The text is in plain form."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

THINGS = "things"
"""The unit of a number that counts something unknown, as in "20 stores"."""

# By power of ten. A lone letter may be a unit as well.
_SCALES = {
    2: "hundred 百 백",
    3: "k thousand thousands tausend mil mille duizend тыс тысяч тысячи ألف हजार ribu nghìn 千 천",
    4: "万 萬 만",
    5: "lakh lakhs लाख hundred_thousand",
    6: "m mn mln million millions millionen mio millón millones milhão milhões milione milioni miljoen milyon"
    " млн миллион миллиона миллионов مليون juta triệu ล้าน 百万 백만",
    7: "crore crores करोड़ 千万 천만",
    8: "hundred_million 億 亿 억",
    9: "b bn billion billions milliard milliards milliarde milliarden mrd miliardo miliardi bilhão bilhões"
    " miljard milyar mil_millones млрд миллиард миллиарда миллиардов مليار miliar tỷ",
    11: "千億 千亿 천억",
    12: "tn trn trillion trillions billionen billones 兆 万亿 조",
}
# These are units, unless a currency comes first.
_SCALES_OF_MONEY = {"mm": 6, "t": 12}
# Each line is one unit's spellings.
_UNITS = """
    % percent per_cent pct prozent pour_cent por_ciento
    $ usd dollar dollars dólares 美元 ドル
    € eur euro euros
    £ gbp pound pounds
    ¥ jpy yen 円
    ¥ cny rmb yuan 元
    ₹ inr rupee rupees
    ₩ krw 원
    ₽ rub руб
    chf francs franken
    pesos peso $
    cad $
    aud $
    zł pln
    ¢ cent cents
    µg μg mcg microgram micrograms
    mg milligram milligrams
    g gram grams gramm
    kg kilo kilos kilogram kilograms
    ton tons tonne tonnes
    lb lbs pound pounds
    oz ounce ounces
    ml millilitre millilitres milliliter milliliters
    l litre litres liter liters
    mm millimetre millimetres millimeter millimeters
    cm centimetre centimetres centimeter centimeters
    m metre metres meter meters
    km kilometre kilometres kilometer kilometers
    mi mile miles
    ft foot feet
    inch inches
    mph miles_per_hour miles_an_hour
    km/h kph kilometres_per_hour kilometers_per_hour
    °c degrees_celsius degrees_c celsius
    °f degrees_fahrenheit degrees_f fahrenheit
    kb kilobytes
    mb megabytes
    gb gigabytes
    tb terabytes
    w watt watts
    kw kilowatt kilowatts
    kwh kilowatt_hours
    ms millisecond milliseconds
    sec secs second seconds sekunden secondes segundos
    m min mins minute minutes minuten minutos
    h hr hrs hour hours stunden heures horas
    am a.m.
    pm p.m.
    day days business_day business_days working_day working_days tage tagen jours días dias
    week weeks wochen semaines semanas
    month months monate monaten mois meses
    yr yrs year years jahre jahren ans años anos
"""
_POWERS = {word.replace("_", " "): power for power, words in _SCALES.items() for word in words.split()}
_SPELLINGS = [{word.replace("_", " ") for word in line.split()} for line in _UNITS.strip().splitlines()]


def _any_of(words: set[str]) -> str:
    """A pattern for one of these words, whole. Han and Hangul words need no space after them."""
    longest_first = "|".join(map(re.escape, sorted(words, key=lambda word: (-len(word), word))))
    # None begins so, which spares a table of numbers the whole list at each.
    return rf"(?![\d\s,.;-])(?i:{longest_first})(?:(?<![A-Za-zà-я])|(?![A-Za-zà-я]))"


_CURRENCY = r"(?:[$€£¥₹₩₽]|\b(?:USD|EUR|GBP|JPY|CNY|INR|CHF))"
_DIGITS = (
    r"\d{1,3}(?:[ ']\d{3}(?!\d))++(?:[.,]\d++)?"
    r"|\d{1,3}(?:,\d\d(?=,)){0,20}+(?:,\d{3}(?!\d))++(?:\.\d++)?"
    r"|\d++(?:\.\d++)*+(?:(?<!\d,\d)(?<!\d,\d\d),\d++(?!,\d))?"
    r"|(?<![\w.])\.\d++"
)
_KOREAN_WORD = "[조백](?![원만])[가-힣]"  # As 조각 is, which only begins like a scale.
_SCALE = rf"(?!{_KOREAN_WORD}){_any_of(set(_POWERS))}|(?(currency){_any_of(set(_SCALES_OF_MONEY))}|(?!))"
# The smaller terms of a sum such as 1億2000万 or 3万5千.
_TERM = r"(\d{1,3},\d{3}|\d{1,4})([百千백천]?[万萬億亿만억]|[百千백천])?"
_TERMS = rf"(?:(?<=[百千万萬億亿兆백천만억조])(?:(?<=[만억조]) )?{_TERM}(?!\d))*+"
_NUMBER = re.compile(
    r"(?=[-\d.$€£¥₹₩₽UEGJCIMmNn])"
    # After a word or a number, a hyphen joins or makes a range.
    r"(?P<sign>(?<![0-9A-Za-zÀ-я%)\]-])(?<![\d%] )-|\b(?:[Mm]inus|[Nn]egative) )?"
    rf"(?:(?P<currency>{_CURRENCY}) ?(?P<inner_sign>-)?)?"
    rf"(?P<digits>{_DIGITS})(?:[eE](?P<exponent>[-+]?\d{{1,3}})\b)?"
    rf"(?:\+?(?:[ -](?(currency)|(?=[^\W\d]{{2}}|[^ -~])))?(?P<scale>{_SCALE})(?P<terms>{_TERMS}))?"
    rf"(?:[ -]?(?P<unit>{_any_of(set().union(*_SPELLINGS))})(?!(?<=[$€£¥₹₩₽]) ?\d))?"
)
_PLURAL = re.compile(r" (?:(?!plus|does|this|thus|includes|covers)[a-z]{2,}[^\Wsui]s|people|children)\b")
_RANGE = re.compile(r" ?(?:-+|/|to|and|or|bis) ?")
_FRACTION = re.compile(r"(?<![\w/.])\d{1,3}/\d{1,3}(?![\w/])")
_IN_A_NAME = re.compile(r"[A-Za-z]\d\d?(?![.,]?\d)")
_LONGEST = 40


class Amount(NamedTuple):
    value: Decimal
    units: frozenset[int | str]
    """Those that its unit may be, as "pounds" may be money or weight. None are for a bare number."""


class Number(NamedTuple):
    written: str
    in_a_name: bool
    """It follows a letter and is short, as in Q3 or B12."""
    readings: list[list[Amount]]
    """What it may stand for: `1.200` is either of two amounts, and `12,50` is one or two."""


def cuts_a_number(text: str, start: int, end: int) -> bool:
    """Whether this stretch takes some of a number's digits, but not all of what gives its value."""
    for fraction in _FRACTION.finditer(text, max(0, start - _LONGEST), end + _LONGEST):
        if fraction.start() < start < fraction.end() or fraction.start() < end < fraction.end():
            return True
    for match in _NUMBER.finditer(text, max(0, start - _LONGEST), end + _LONGEST):
        first, last = match.span("digits")
        if first >= end:
            break
        if _is_in_an_array(text, start, end) and _is_in_an_array(text, *match.span()):
            continue
        if start < (match.end("terms") if match["terms"] else last):
            first = match.start() if match["sign"] else first - bool(match["inner_sign"])
            last = max(last, match.end("exponent"), match.end("terms"))
            if start > first or end < (match.end() if match["unit"] == "%" else last):
                return True
    return False


def _is_in_an_array(text: str, start: int, end: int) -> bool:
    """The commas of `[100,200]` part its items."""
    return text[start - 1 : start] in ("[", ",") and text[end : end + 1] in ("]", ",")


def numbers(text: str) -> Iterator[Number]:
    """One that comes again, in a place that gives it the same readings, is left out."""
    matches, seen, before = _NUMBER.finditer(text), set(), None
    for match, after in pairwise(chain(matches, [None])):
        assert match
        (start, end), digits, year = match.span(), match["digits"], ""
        # The 5 of "5 to 10 million".
        scale = (
            after["scale"]
            if after and after["scale"] and not match["scale"] and _is_range(match, after)
            else ""
        )
        if before and len(digits) == 2 and len(before["digits"]) == 4 and _is_range(before, match):
            year = before["digits"][:2] + digits  # The 08 of "2007-08".
        in_a_name = bool(start and _IN_A_NAME.match(text, start - 1, start + 4))
        place = not _PLURAL.match(text, end), "," in digits and _is_in_an_array(text, start, end), in_a_name
        before, key = match, (match[0], match.groups(), scale, year, place)
        if key not in seen:
            seen.add(key)
            readings = _readings(match, match["scale"] or "") + (_readings(match, scale) if scale else [])
            readings += [[Amount(Decimal(year), frozenset())]] if year.isdecimal() else []
            yield Number(match[0], in_a_name, readings)


def _is_range(first: re.Match[str], second: re.Match[str]) -> bool:
    return bool(_RANGE.fullmatch(first.string, first.end(), second.start()))


def _readings(match: re.Match[str], scale: str) -> list[list[Amount]]:
    sign = "-" if match["sign"] or match["inner_sign"] else ""
    scale, units = scale.lower(), _units(match["currency"] or match["unit"])
    if not units and _PLURAL.match(match.string, match.end()):
        units = frozenset([THINGS])
    if match["terms"]:
        return [[Amount(-_sum(match) if sign else _sum(match), units)]]
    meanings = [(int(match["exponent"] or 0) + (_POWERS.get(scale) or _SCALES_OF_MONEY.get(scale, 0)), units)]
    if scale in ("k", "m", "b", "조") and not match["currency"]:
        meanings.append((0, _units(scale)))  # "5m" may be metres, "5b" a flat and "5조" an article.
    spellings = _values(match["digits"])
    if "," in match["digits"] and _is_in_an_array(match.string, *match.span()):
        spellings.append([_values(item)[0][0] for item in match["digits"].split(",")])
    return [
        [Amount(Decimal(f"{sign}{value}e{power}"), units) for value in values]
        for power, units in meanings
        for values in spellings
    ]


def _sum(match: re.Match[str]) -> Decimal:
    """The value of 1億2000万. A larger scale is also of the smaller terms before it, as in 2千500万."""
    terms: list[tuple[Decimal, int]] = []
    for digits, scale in [(match["digits"], match["scale"]), *re.findall(_TERM, match["terms"])]:
        value, power = Decimal(_values(digits)[0][0]), sum(_POWERS.get(char, 0) for char in scale)
        while terms and terms[-1][1] < power:
            value += terms.pop()[0]
        terms.append((value.scaleb(power), power))
    return sum((value for value, _ in terms), Decimal())


@lru_cache(maxsize=512)
def _units(written: str | None) -> frozenset[int | str]:
    if not written:
        return frozenset()
    return frozenset(unit for unit, spellings in enumerate(_SPELLINGS) if written.lower() in spellings)


def _values(digits: str) -> list[list[str]]:
    """The plain numbers that a run of digits and separators may stand for."""
    if digits.isdecimal():
        return [[digits]]
    found = []
    if re.fullmatch(r"(?:\d*+|[1-9]\d{0,2}(?:,\d\d(?=,))*+(?:[, ']\d{3})++)(?:\.\d++)?", digits):
        found.append([re.sub("[, ']", "", digits)])
    elif re.fullmatch(r"\d++,\d++", digits):
        found += [[digits.replace(",", ".")], digits.split(",")]
    if re.fullmatch(r"[1-9]\d{0,2}(?:[. ']\d{3})++(?:,\d++)?", digits):
        found.append([re.sub("[. ']", "", digits).replace(",", ".")])
    if " " in digits or not found:
        found.append(re.findall(r"\d+", digits))
    return found
