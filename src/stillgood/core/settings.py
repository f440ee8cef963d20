"""The bars that a suite must clear and the money that it may spend."""

from math import inf
from typing import Annotated

from msgspec import Struct

from stillgood.core import limits
from stillgood.core.errors import SuiteError


class RateUpTo(float):
    """Marks a field that is written like 0.95 or 95%, and gives its highest value."""


Rate = Annotated[float, RateUpTo(1)]


def parse_rate(text: str, most: float = 1.0) -> float:
    """`0.95` or `95%` as a fraction."""
    number = text.strip()
    try:
        rate = float(number[:-1]) / 100 if number.endswith("%") else float(number)
    except ValueError:
        raise SuiteError(f"`{text}` is not a rate. Write it like 0.95 or 95%.") from None
    if not number.endswith("%") and rate > 1:
        raise SuiteError(f"a bare `{number}` is not a rate. Write {number}% or {rate / 100:g}.")
    if not 0 <= rate <= most:
        raise SuiteError(f"`{text}` is out of range. Write a rate from 0% to {most:.0%}.")
    return round(rate, 12)


def _is_outside(value: object, least: float, most: float = inf) -> bool:
    """What is no number is left to the validator, which converts or refuses it."""
    return isinstance(value, int | float) and not least <= value <= most


class Gate(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """When a run is still good."""

    pass_rate: Rate | None = None
    samples: int | None = None
    case_rate: Rate | None = None
    regressions: int = 0
    false_alarms: Rate = 0.01
    token_growth: Annotated[float, RateUpTo(100)] | None = None
    noisy: bool = False
    macro_f1: Rate | None = None

    def __post_init__(self) -> None:
        for name in ("pass_rate", "case_rate", "macro_f1"):
            if _is_outside(getattr(self, name), 0, 1):
                raise SuiteError(f"`{name}` must lie between 0 and 1, like 0.95.")
        if _is_outside(self.samples, 1, limits.SAMPLES):
            raise SuiteError(f"`samples` must lie between 1 and {limits.SAMPLES:,}.")
        for name in ("regressions", "token_growth"):
            if _is_outside(getattr(self, name), 0):
                raise SuiteError(f"`{name}` cannot be negative.")
        if self.false_alarms == 0 or _is_outside(self.false_alarms, 0, 0.5):
            raise SuiteError("`false_alarms` must be above 0% and at most 50%.")


class Budget(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """The most that one run of a suite may spend."""

    usd: float | None = None
    seconds: float | None = None
    calls: int | None = None

    def __post_init__(self) -> None:
        for name in self.__struct_fields__:
            if _is_outside(getattr(self, name), 0):
                raise SuiteError(f"the budget's `{name}` cannot be negative.")
