"""Times whole processes beside the peers, on one loopback server. `make bench` installs them and runs this.

Each run is checked: it must make every call, and pass exactly the cases that it should.
"""

import argparse
import json
import re
import sys
from pathlib import Path

from contenders import work
from harness import BENCH, STILLGOOD, forget, header, measure, median, row, scratch, serving, write_suite

OURS = ("stillgood", "Python API")
PEERS = ("pydantic-evals", "promptfoo", "deepeval", "inspect-ai")
QUIET = {
    "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
    "DEEPEVAL_UPDATE_WARNING_OPT_IN": "0",
    "DO_NOT_TRACK": "1",
    "PROMPTFOO_DISABLE_TELEMETRY": "1",
    "PROMPTFOO_DISABLE_DEBUG_LOG": "1",
    "PROMPTFOO_DISABLE_ERROR_LOG": "1",
    "PROMPTFOO_DISABLE_UPDATE": "1",
    "PROMPTFOO_DISABLE_SHARING": "1",
    "PROMPTFOO_DISABLE_REMOTE_GENERATION": "1",
    "OPENAI_API_KEY": "none",
}
# Title, cases, concurrency, latency, cached.
WORK = [
    ("1 case", 1, 64, 0, False),
    ("1,000 cases", 1_000, 64, 0, False),
    ("10,000 cases", 10_000, 64, 0, False),
    ("1,000 cases, all cached", 1_000, 64, 0, True),
    ("50 cases, 200 ms, 16 at once", 50, 16, 0.2, False),
]
WITH_A_CACHE = (*OURS, "promptfoo")
SLOW_SECONDS = 20


def promptfoo_config(url, count):
    checks = [
        {"type": "is-json", "value": work.SCHEMA},
        {"type": "contains", "value": work.WANTED},
        {"type": "not-contains", "value": work.UNWANTED},
        {"type": "regex", "value": work.PATTERN},
        {"type": "word-count", "value": {"max": work.MOST_WORDS}},
    ]
    return {
        "prompts": [work.TEMPLATE.format(ticket="{{ticket}}")],
        "providers": [{"id": "openai:chat:bench", "config": {"apiBaseUrl": url}}],
        "defaultTest": {"assert": checks},
        "tests": [{"vars": {"ticket": work.ticket(number)}} for number in range(count)],
    }


def command_for(name, peers, folder, url, count, concurrency, cached):
    if name in OURS:
        write_suite(folder, url, count)
    if name == "stillgood":
        return [STILLGOOD, "run", "--concurrency", concurrency]
    if name == "promptfoo":
        (folder / "promptfooconfig.json").write_text(json.dumps(promptfoo_config(url, count)))
        flags = ["--no-table", "--no-progress-bar", "--no-write", *([] if cached else ["--no-cache"])]
        return [peers / "promptfoo/node_modules/.bin/promptfoo", "eval", "-j", concurrency, *flags]
    python = peers / name / "bin/python" if name in PEERS else sys.executable
    script = BENCH / "contenders" / f"with_{re.sub('[ -]', '_', name.lower())}.py"
    return [python, script, url, count, concurrency]


def contend(name, peers, server, count, concurrency, cached, repeats):
    with scratch() as folder:
        command = command_for(name, peers, folder, server.url, count, concurrency, cached)
        env = QUIET | {"HOME": str(folder)}
        if cached or count == 1:
            measure(command, folder, env)  # Fills the cache, or the system's file cache.
        measures = []
        while len(measures) < repeats and sum(each.seconds for each in measures) < SLOW_SECONDS:
            if not cached:
                forget(folder)
            server.count()
            measures.append(found := measure(command, folder, env))
            passed = re.findall(r"([\d,]+) passed", found.printed)
            done = passed and int(passed[-1].replace(",", "")), server.count()
            if done != (count - count // 10, 0 if cached else count):
                sys.exit(f"{name} did other work (passed, calls = {done}):\n{found.printed[-2000:]}")
        return median(measures)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the peers are installed")
    parser.add_argument("--peers", nargs="*", default=PEERS, choices=PEERS)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--rows", type=int, nargs="+", default=range(1, len(WORK) + 1))
    settings = parser.parse_args()
    if settings.peers and len(Path("/proc/net/route").read_text().splitlines()) > 1:
        sys.exit("Peers run only in a loopback-only network namespace. Use `make bench`.")
    names = [*OURS, "bare HTTP", *settings.peers]
    header("Work", *names, "Fastest peer ÷ stillgood", "stillgood ÷ bare")
    for title, count, concurrency, latency, cached in (WORK[number - 1] for number in settings.rows):
        with serving(latency=latency) as server:
            found = {
                name: contend(
                    name, settings.folder.absolute(), server, count, concurrency, cached, settings.repeats
                )
                for name in names
                if not cached or name in WITH_A_CACHE
            }
        ours, bare = found["stillgood"].seconds, found.get("bare HTTP")
        best = min((found[name].seconds for name in PEERS if name in found), default=None)
        ratios = [f"{best / ours:.1f}x" if best else "", f"{ours / bare.seconds:.2f}x" if bare else ""]
        row(title, *(found.get(name, "") for name in names), *ratios)


if __name__ == "__main__":
    main()
