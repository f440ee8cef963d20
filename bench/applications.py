"""What seeing an application's calls costs, and what replaying them saves, through the openai SDK.

An argument gives the seconds that the server takes to answer. With none it answers at once.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CASES, REPEATS = 1000, 3

APP = """
import os, openai

client = openai.OpenAI(base_url=os.environ["URL"], api_key="none")

def answer(ticket):
    messages = [{"role": "system", "content": "Sort the ticket."}, {"role": "user", "content": ticket}]
    return client.chat.completions.create(model="gpt-4o", messages=messages).choices[0].message.content
"""
REFACTORED = APP.replace("    return client", "    reply = client") + "    return reply\n"
# A cassette for each case, as a test would have. In one cassette, each request is compared with all.
WITH_VCRPY = f"""
import vcr, app

for number in range({CASES}):
    with vcr.use_cassette(f"cassettes/{{number}}.yaml", match_on=["method", "uri", "body"]):
        assert "billing" in app.answer(f"Ticket {{number}}: I was charged twice.")
"""


def write_suite(folder, mode):
    cases = [{"vars": {"ticket": f"Ticket {number}: I was charged twice."}} for number in range(CASES)]
    suite = {
        "python": "app.py:answer",
        "model_calls": mode,
        "cases": cases,
        "checks": [{"contains": "billing"}],
    }
    (folder / f"{mode}.stillgood.yaml").write_text(json.dumps(suite))


def timed(folder, url, *arguments):
    """Seconds on the clock, and of the processor."""
    before, start = os.times(), time.perf_counter()
    env = os.environ | {"URL": url}
    subprocess.run([sys.executable, *arguments], cwd=folder, env=env, check=True, stdout=subprocess.DEVNULL)
    after = os.times()
    used = after.children_user + after.children_system - before.children_user - before.children_system
    return time.perf_counter() - start, used


def measure(folder, url):
    def run(mode, *more):
        return timed(folder, url, "-m", "stillgood", "run", f"{mode}.stillgood.yaml", *more)

    (folder / "app.py").write_text(APP)
    for mode in ("off", "cache"):
        write_suite(folder, mode)
    timed(folder, url, "-c", WITH_VCRPY)  # It records.
    times = {"off": [], "seen": [], "replayed": [], "vcrpy": []}
    for _ in range(REPEATS):
        shutil.rmtree(folder / ".stillgood", ignore_errors=True)
        times["off"].append(run("off"))
        times["seen"].append(run("cache"))
        times["replayed"].append(run("cache"))
        times["vcrpy"].append(timed(folder, url, "-c", WITH_VCRPY))
    (folder / "app.py").write_text(REFACTORED)
    run("cache", "--report", "report.json")
    best = {name: [min(column) for column in zip(*each, strict=True)] for name, each in times.items()}
    return best, json.loads((folder / "report.json").read_text())["calls"]["made"]


def report(latency):
    server = subprocess.Popen(
        [sys.executable, Path(__file__).with_name("loopback.py"), f"--latency={latency}"],
        stdout=subprocess.PIPE,
    )
    try:
        with tempfile.TemporaryDirectory() as folder:
            best, made = measure(Path(folder), f"http://127.0.0.1:{int(server.stdout.readline())}/v1")
    finally:
        server.kill()
    print(f"{CASES:,} cases, answered in {latency:g} s, the best of {REPEATS}")
    for name, (clock, processor) in best.items():
        print(f"  {name:<9} {clock:6.2f} s, {processor:6.2f} s of the processor")
    for slow, quick, target in (("seen", "off", "at most 1.3"), ("vcrpy", "replayed", "at least 2")):
        clock, processor = (one / other for one, other in zip(best[slow], best[quick], strict=True))
        print(f"{slow} / {quick}: {clock:.2f}, and {processor:.2f} of the processor (target: {target})")
    print(f"Calls after a refactor: {made} (target: 0)")


if __name__ == "__main__":
    report(float(sys.argv[1]) if sys.argv[1:] else 0)
