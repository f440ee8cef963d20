"""Ends the running programs if stillgood is killed, which nothing else would: each has its own session.

This file is also the watching process. It is told which groups run, and ends them when its input closes.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache


@contextmanager
def watched(group: int) -> Iterator[None]:
    """A block in which this process group does not outlive us. Windows has no such groups."""
    _tell(group)
    try:
        yield
    finally:
        _tell(-group)


def _tell(number: int) -> None:
    if sys.platform != "win32":
        with suppress(OSError):  # The program can run unwatched.
            os.write(_pipe(), b"%d\n" % number)


@cache
def _pipe() -> int:
    theirs, ours = os.pipe()
    command, unread = [sys.executable, "-I", "-S", __file__], subprocess.DEVNULL
    watcher = subprocess.Popen(command, stdin=theirs, stdout=unread, stderr=unread, start_new_session=True)
    watcher.returncode = 0  # It is meant to end after us, so Python need not warn that it still runs.
    os.close(theirs)
    return ours


if __name__ == "__main__" and sys.platform != "win32":
    running = set[int]()
    for told in map(int, sys.stdin):
        (running.add if told > 0 else running.discard)(abs(told))
    for left in running:
        with suppress(OSError):
            os.killpg(left, signal.SIGKILL)
