"""What the whole-process benches share: the server, the work and the stopwatch."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import yaml
from contenders import work

BENCH = Path(__file__).parent.absolute()
STILLGOOD = str(Path(sys.executable).with_name("stillgood"))
_UNWANTED = ("CI", "GITHUB_ACTIONS", "PYTHONDONTWRITEBYTECODE")


@dataclass
class Measure:
    seconds: float
    megabytes: float
    code: int
    printed: str

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


class Server:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}/v1"

    def count(self):
        """The answers sent since this was last asked."""
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{self.url}/count") as reply:
            return int(reply.read())


@contextmanager
def serving(**settings):
    flags = [f"--{name}={value}" for name, value in settings.items()]
    with subprocess.Popen([sys.executable, BENCH / "loopback.py", *flags], stdout=subprocess.PIPE) as process:
        try:
            yield Server(int(process.stdout.readline()))
        finally:
            process.kill()


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory(prefix="stillgood-bench-") as folder:
        yield Path(folder)


def environment(**extra):
    return {name: value for name, value in os.environ.items() if name not in _UNWANTED} | extra


def measure(command, folder, env=None):
    """One whole process, started from a small one so that it is not charged its parent's memory."""
    with tempfile.TemporaryFile("w+") as printed:
        done = subprocess.run(
            [sys.executable, "-S", BENCH / "stopwatch.py", *map(str, command)],
            cwd=folder,
            env=environment(**(env or {})),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=printed,
            check=True,
        )
        printed.seek(0)
        return Measure(*json.loads(done.stdout), printed.read())


def median(measures):
    middle = statistics.median_low(each.seconds for each in measures)
    return next(each for each in measures if each.seconds == middle)


def forget(folder):
    shutil.rmtree(folder / ".stillgood", ignore_errors=True)


def write_suite(folder, url, count, name="stillgood.yaml", **keys):
    """The bench's work: one template and five checks."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "prompt.md").write_text(work.TEMPLATE.format(ticket="{{ ticket }}"))
    rows = (json.dumps({"id": f"t{number}", "ticket": work.ticket(number)}) for number in range(count))
    (folder / "cases.jsonl").write_text("\n".join(rows))
    suite = {
        "prompt": "prompt.md",
        "model": {"id": "openai-compatible:bench", "base_url": url},
        "cases": "cases.jsonl",
        "checks": [
            {"schema": work.SCHEMA},
            {"contains": work.WANTED},
            {"not_contains": work.UNWANTED},
            {"matches": work.PATTERN},
            {"words": {"max": work.MOST_WORDS}},
        ],
    }
    (folder / name).write_text(yaml.dump(suite | keys, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper)))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*titles):
    print()
    row(*titles)
    print("|" + "---|" * len(titles))
