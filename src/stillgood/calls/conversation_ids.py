"""The ids that tell an application which conversation a turn belongs to.

Each is new, so it has a mark by which it is kept out of whatever is compared between runs.
"""

import os
import re
from typing import AnyStr

_MARK = "-57a1-4c0d-a"
_ID = f"[0-9a-f]{{8}}{_MARK}[0-9a-f]{{3}}-[0-9a-f]{{12}}"
ANY_ID = f"00000000{_MARK}000-000000000000"


def new_id() -> str:
    """A UUID, since many endpoints take nothing else."""
    digits = os.urandom(12).hex()
    return f"{digits[:8]}{_MARK}{digits[8:11]}-{digits[12:]}"


def without_ids(data: AnyStr) -> AnyStr:
    """`data`, with `ANY_ID` in place of each id."""
    if not holds_id(data):
        return data
    if isinstance(data, bytes):
        return re.sub(_ID.encode(), ANY_ID.encode(), data)
    return re.sub(_ID, ANY_ID, data)


def holds_id(data: str | bytes) -> bool:
    return _MARK.encode() in data if isinstance(data, bytes) else _MARK in data


def is_id(value: object) -> bool:
    return isinstance(value, str) and without_ids(value) == ANY_ID
