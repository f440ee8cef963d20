"""The `times` option: how often something must occur."""

from msgspec import Struct

from stillgood.core.errors import SuiteError
from stillgood.text.strings import counted


class Times(Struct, omit_defaults=True):
    min: int = 0
    max: int | None = None


class Occurrences:
    """The counts that a text check's `times` allows. Raises `SuiteError` if that is none, or all."""

    def __init__(self, times: int | Times) -> None:
        self._least, self._most = (times, times) if isinstance(times, int) else (times.min, times.max)
        if self._most is None and self._least <= 0:
            raise SuiteError("every count fits its `times`. Give `min` or `max`.")
        if self._most is not None and self._most < max(0, self._least):
            raise SuiteError("no count fits its `times`. Correct it.")

    def allows(self, count: int) -> bool:
        return self._least <= count and (self._most is None or count <= self._most)

    def against(self, count: int) -> str:
        """The end of a reason: "3 times, over the limit of 2"."""
        found = counted(count, "time")
        if self.allows(count):
            return found
        if self._least == self._most:
            return f"{found}, not exactly {self._least:,}"
        if count < self._least:
            return f"{found}, under the minimum of {self._least:,}"
        return f"{found}, over the limit of {self._most:,}"

    def __str__(self) -> str:
        if self._most is None:
            return f"at least {counted(self._least, 'time')}"
        lead = (
            "exactly" if self._least == self._most else f"{self._least} to" if self._least > 0 else "at most"
        )
        return f"{lead} {counted(self._most, 'time')}"
