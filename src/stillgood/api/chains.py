"""Whether an `expect` has more checks to come.

A failure that a pass rate or a baseline may forgive must not keep a critical check from running. So it is
held back for as long as its expectation is still in use, which only the caller's next instruction can tell.
"""

import dis
import sys
from types import CodeType, FrameType

CallSite = tuple[CodeType, int]


def call_site() -> CallSite:
    """The instruction outside stillgood that led here."""
    frame: FrameType = sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return frame.f_code, frame.f_lasti


def is_still_in_use(calls: list[CallSite]) -> bool:
    """`calls` each returned the expectation. The last is under way."""
    *earlier, last = map(_next_instruction, calls)
    return last != "POP_TOP" or any(name not in ("POP_TOP", "LOAD_ATTR", "LOAD_METHOD") for name in earlier)


def _next_instruction(site: CallSite) -> str:
    code, offset = site
    later = (each.opname for each in dis.get_instructions(code) if each.offset > offset)
    return next((name for name in later if name not in ("EXTENDED_ARG", "CALL")), "POP_TOP")
