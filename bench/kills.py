"""Kills `run`, `accept` and `run --update` at random points, and looks for damage and lost answers."""

import argparse
import json
import random
import sqlite3
import subprocess
import time
from contextlib import closing

from harness import STILLGOOD, environment, forget, header, measure, row, scratch, serving, write_suite

AT_ONCE = 8
# Each command, its cases, and the calls that it needs in all.
COMMANDS = [(["run"], 1000, 1000), (["accept"], 100, 1000), (["run", "--update"], 300, 300)]
OLD_GOLDEN = "An earlier answer.\n"


def reset(folder, command, count, baseline):
    forget(folder)
    if command == ["accept"]:
        (folder / "stillgood.baseline.json").write_text(baseline)
    if "--update" in command:
        for number in range(count):
            (folder / "goldens" / f"t{number}.txt").write_text(OLD_GOLDEN)


def kept_files(folder):
    paths = [*folder.glob("*.baseline.json"), *folder.glob("goldens/[!.]*")]
    return {path: path.read_text() for path in paths}


def without_times(text):
    return [line for line in text.splitlines() if '"seconds"' not in line]


def trial(command, count, calls, kills, chance):
    """Returns how many kills hit a running process, and the most calls that one of them wasted."""
    with serving() as server, scratch() as folder:
        (folder / "goldens").mkdir()
        write_suite(
            folder,
            server.url,
            count,
            **({"checks": [{"golden": "goldens"}]} if "--update" in command else {}),
        )
        full = [STILLGOOD, *command, "--concurrency", str(AT_ONCE)]
        baseline = json.dumps({"format": 1, "cases": {}})
        reset(folder, command, count, baseline)
        old, seconds = kept_files(folder), measure(full, folder).seconds
        new, hits, wasted = kept_files(folder), 0, 0
        while hits < kills:
            reset(folder, command, count, baseline)
            server.count()
            with subprocess.Popen(full, cwd=folder, env=environment(), stdout=subprocess.DEVNULL) as process:
                time.sleep(chance.uniform(0.2, 1) * seconds)
                process.kill()
            hits += process.returncode < 0
            found = kept_files(folder)
            assert found.keys() == old.keys()
            for path, text in found.items():
                assert without_times(text) in (without_times(old[path]), without_times(new[path])), path
            again = measure(full, folder)
            assert again.code in (0, 1) and "damaged" not in again.printed, again.printed
            assert not list(folder.glob("goldens/.*")), "a draft was left among the goldens"
            wasted = max(wasted, server.count() - calls)
            for path in folder.glob(".stillgood/*.sqlite"):
                with closing(sqlite3.connect(path)) as database:
                    assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert wasted <= AT_ONCE
        return hits, wasted


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100, help="for each command")
    kills = parser.parse_args().kills
    header("Command", "Kills", f"Most calls paid twice, with {AT_ONCE} in flight")
    for command, count, calls in COMMANDS:
        row(f"`{' '.join(command)}`", *trial(command, count, calls, kills, random.Random(1)))
