"""Feeds each parser spoilt samples and long repetitive ones, and prints those that crash it or slow it."""

import argparse
import random
import re
import signal
import sys
import time
import traceback
from contextlib import chdir, suppress

from harness import BENCH, header, row, scratch

sys.path.insert(0, str(BENCH.parent / "tests"))
from support.fuzzing import spoilt, swollen
from support.parsers import PARSERS, REFUSALS

LENGTH = 20_000
NOTICEABLE, HANG = 0.05, 10
"""Seconds of the processor."""


class TooSlow(BaseException):
    pass


def give_up(*_):
    raise TooSlow


def seconds_to(read, text):
    start = time.process_time()
    signal.setitimer(signal.ITIMER_VIRTUAL, HANG)
    try:
        with suppress(*REFUSALS):
            read(text)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return time.process_time() - start


def faults_in(read, texts):
    """Each text is four times as long as the last, and may take eight times as long."""
    before = None
    for text in texts:
        try:
            seconds = seconds_to(read, text)
        except (Exception, TooSlow) as error:
            frames = traceback.extract_tb(error.__traceback__)
            frame = [each for each in frames if re.search(r"stillgood[/\\]|parsers", each.filename)][-1]
            yield f"{type(error).__name__} at {frame.filename}:{frame.lineno}", text
            return
        if seconds < NOTICEABLE / 4:
            return
        if before and seconds > 8 * before:
            yield f"{seconds:.1f} s, after {before:.2f} s for a quarter", text
        before = seconds


def fuzz(samples, seconds, chance):
    """Returns how many spoilt and swollen inputs were tried, and an input for each fault."""
    counts, faults = [], {}
    for is_long in (False, True):
        count, deadline = 0, time.process_time() + seconds / 2
        while time.process_time() < deadline:
            sample, read = chance.choice(samples)
            texts = (
                map(swollen(sample, chance), [LENGTH, 4 * LENGTH]) if is_long else [spoilt(sample, chance)]
            )
            faults.update(faults_in(read, texts))
            count += 1
        counts.append(count)
    return *counts, faults


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a pattern for the names of the parsers")
    parser.add_argument("--seconds", type=float, default=20, help="of the processor, for each parser")
    parser.add_argument("--seed", type=int, default=1)
    chosen, is_faulty = parser.parse_args(), False
    signal.signal(signal.SIGVTALRM, give_up)
    header("Parser", "Spoilt inputs", "Long inputs", "Faults")
    for name in filter(re.compile(chosen.only).search, PARSERS):
        with scratch() as folder, chdir(folder):
            *counts, faults = fuzz(PARSERS[name], chosen.seconds, random.Random(chosen.seed))
        row(name, *counts, len(faults))
        for fault, text in faults.items():
            print(f"  {fault}:", ascii(re.sub(r"(?s)(.{1,40}?)\1{20,}", r"<\1>...", text)), file=sys.stderr)
        is_faulty |= bool(faults)
    sys.exit(is_faulty)
