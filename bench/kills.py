"""Kills commands at random points, and looks for damage, lost answers and orphans. It needs Linux."""

import argparse
import json
import random
import re
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress
from functools import partial
from http.client import HTTPException
from pathlib import Path

import yaml
from harness import BENCH, STILLGOOD, environment, header, measure, row, scratch, serving, write_suite

sys.path.insert(0, str(BENCH.parent / "tests"))
from support.project import Project
from support.review import Reviewing, judged_suite, saved_labels
from support.server import ScriptedServer

AT_ONCE = 8
SECONDS_TO_END = 10
TIMES = r'"seconds": .*|[\w.-]+(?=\][,}])'

# When a call fails they wait, as an SDK that retries does, so they would outlive a killed run.
PYTHON = """
import json, os, sys, time, urllib.request

def answer(ticket):
    body = json.dumps({"model": "bench", "messages": [{"role": "user", "content": ticket}]}).encode()
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    request = urllib.request.Request(url, body, {"content-type": "application/json"})
    try:
        return json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"]
    except Exception:
        time.sleep(60)

if __name__ == "__main__":
    print(answer(json.load(sys.stdin)["ticket"]))
"""
JAVASCRIPT = """
export async function answer({ ticket }) {
  const body = JSON.stringify({ model: "bench", messages: [{ role: "user", content: ticket }] });
  const url = `${process.env.OPENAI_BASE_URL}/chat/completions`;
  const headers = { "content-type": "application/json" };
  try {
    const reply = await fetch(url, { method: "POST", body, headers });
    return (await reply.json()).choices[0].message.content;
  } catch {
    await new Promise((resolve) => setTimeout(resolve, 60_000));
  }
}
"""
ANIMALS = ["otter", "heron", "badger", "lizard", "walrus", "falcon", "beaver", "donkey"]


def stillgood(folder, *arguments):
    done = measure([STILLGOOD, *arguments], folder)
    assert done.code in (0, 1) and "damaged" not in done.printed, done.printed
    return done


@contextmanager
def prompt(folder, count, **keys):
    """Like those below, it fills `folder`, and gives what counts the calls since it was last asked."""
    with serving() as server:
        write_suite(folder, server.url, count, **keys)
        yield server.count


def with_baseline(folder):
    (folder / "stillgood.baseline.json").write_text(json.dumps({"format": 1, "cases": {}}))
    return prompt(folder, 100)


def with_goldens(folder):
    (folder / "goldens").mkdir()
    for number in range(300):
        (folder / "goldens" / f"t{number}.txt").write_text("An earlier answer.\n")
    return prompt(folder, 300, checks=[{"golden": "goldens"}])


@contextmanager
def with_changes(folder):
    with prompt(folder, 100) as count:
        stillgood(folder, "accept")
        cases = folder / "cases.jsonl"
        cases.write_text(cases.read_text().replace("Ticket ", "Ticket 1", 60).rpartition("\n")[0])
        stillgood(folder, "run")
        yield count


@contextmanager
def application(folder, count, **target):
    with serving(latency=0.02) as server:
        write_suite(folder, server.url, count)
        suite = yaml.safe_load((folder / "stillgood.yaml").read_text())
        del suite["prompt"], suite["model"]
        (folder / "stillgood.yaml").write_text(yaml.dump(suite | target))
        (folder / "app.py").write_text(PYTHON)
        (folder / "app.mjs").write_text(JAVASCRIPT)
        (folder / ".env").write_text(f"OPENAI_BASE_URL={server.url}")
        yield server.count


@contextmanager
def with_instructions(folder):
    """The writer protects each at its first try."""

    def reply(request):
        time.sleep(0.02)
        if request.body["model"] != "writer":
            return request.prompt.partition("Question:")[0]
        animal = re.findall(r"Mention the (\w+)", request.prompt)[-1]
        return json.dumps({"vars": {"question": animal[::-1]}, "check": {"contains": [animal]}})

    def count():
        requests, server.requests = server.requests, []
        return len(requests)

    server, project = ScriptedServer(), Project(folder)
    server.script = reply
    project.write(
        "p.md", "".join(f"Mention the {each}.\n" for each in ANIMALS) + "\nQuestion: {{ question }}"
    )
    project.suite(
        prompt="p.md",
        model=server.model,
        judge_model=server.model | {"id": "openai-compatible:writer"},
        cases=[],
    )
    try:
        yield count
    finally:
        server.stop()


def users_files(folder):
    """Their text, less the times that a baseline holds."""
    paths = [*folder.glob("[!.]*"), *folder.glob("goldens/[!.]*")]
    return {path: re.sub(TIMES, "", path.read_text()) for path in paths if path.is_file()}


def require_no_orphans(folder):
    def working_there():
        for link in Path("/proc").glob("[0-9]*/cwd"):
            with suppress(OSError):
                if link.readlink() == folder.resolve():
                    yield link.parent.name

    deadline = time.monotonic() + SECONDS_TO_END
    while left := list(working_there()):
        assert time.monotonic() < deadline, f"processes were left: {left}"
        time.sleep(0.05)


def require_tidy(folder):
    assert not list(folder.rglob(".*.stillgood-draft")), "a half-written file was left"
    for path in folder.glob(".stillgood/*.sqlite"):
        with closing(sqlite3.connect(path)) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def kill_and_rerun(command, prepare, kills, chance):
    """Returns the calls that the command needs, and the most that one kill wasted."""
    arguments = [*command.split(), "--concurrency", str(AT_ONCE)]
    with scratch() as folder, scratch() as start, prepare(folder) as count:
        shutil.copytree(folder, start, dirs_exist_ok=True)
        count()
        old, whole = users_files(folder), stillgood(folder, *arguments)
        new, calls, seconds, wasted = users_files(folder), count(), whole.seconds, []
        assert calls and (command == "run" or new != old), whole.printed
        while len(wasted) < kills:
            shutil.rmtree(folder)
            shutil.copytree(start, folder)
            with subprocess.Popen(
                [STILLGOOD, *arguments], cwd=folder, env=environment(), stdout=subprocess.DEVNULL
            ) as process:
                began = time.monotonic()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(chance.uniform(0.2, 1) * seconds)
                    seconds = time.monotonic() - began  # The machine has become quicker.
                process.kill()
            require_no_orphans(folder)
            found = users_files(folder)
            for path in found | new:
                assert found.get(path) in (old.get(path), new.get(path)), f"{path.name} is damaged"
            again = stillgood(folder, *arguments)
            assert again.code == whole.code and users_files(folder) == new, again.printed
            require_tidy(folder)
            wasted += [count() - calls][: process.returncode < 0]
        assert max(wasted) <= AT_ONCE, wasted
        return calls, max(wasted)


def edit_until_killed(web, done, tried):
    """Labels and corrects by turns. `done` gets what the server confirmed, and `tried` what it was sent."""
    with suppress(OSError, HTTPException):
        while True:
            answer = web.upcoming()[0]
            tried["labels"].add(answer["case"])
            web.label(answer, "pass")
            done["labels"].add(answer["case"])
            version = web.post("expected", case=0)["version"]
            tried["expected"] = f"after {len(done['labels'])} labels"
            web.post("correct", case=0, text=tried["expected"], version=version)
            done["expected"] = tried["expected"]


def kill_review(kills, chance):
    with scratch() as folder:
        project, server = Project(folder), ScriptedServer()
        judged_suite(
            project, server, {f"c{number}": f"Answer {number}." for number in range(12 * kills + 20)}
        )
        server.stop()
        cases = project.read("cases.yaml").replace("- id: c0\n", "- id: c0\n  expected: at first  # Why\n")
        project.write("cases.yaml", cases)
        project.write("stillgood.labels.jsonl", "")
        done = {"labels": set(), "expected": "at first"}
        for _ in range(kills):
            web, tried = Reviewing(project).load(), done | {"labels": set(done["labels"])}
            threading.Timer(chance.uniform(0, 0.3), web.process.kill).start()
            edit_until_killed(web, done, tried)
            assert not web.kill()
            require_no_orphans(folder)
            labels, expected = (
                set(saved_labels(project)),
                yaml.safe_load(project.read("cases.yaml"))[0]["expected"],
            )
            assert labels in (done["labels"], tried["labels"]) and expected in (
                done["expected"],
                tried["expected"],
            )
            assert project.read("cases.yaml") == cases.replace("at first", expected)
            done = {"labels": labels, "expected": expected}
        web = Reviewing(project).load()
        web.post("correct", case=0, text="at last", version=web.post("expected", case=0)["version"])
        web.kill()
        require_tidy(folder)
        assert len(done["labels"]) > kills / 2
        return f"{len(done['labels'])} labels", "none lost"


ROWS = {
    "`run`": partial(kill_and_rerun, "run", partial(prompt, count=1000)),
    "`accept`": partial(kill_and_rerun, "accept", with_baseline),
    "`accept --changed`": partial(kill_and_rerun, "accept --changed", with_changes),
    "`run --update`": partial(kill_and_rerun, "run --update", with_goldens),
    "`run`, Python": partial(kill_and_rerun, "run", partial(application, count=200, python="app.py:answer")),
    "`run`, a command": partial(
        kill_and_rerun, "run", partial(application, count=24, command=[sys.executable, "app.py"])
    ),
    "`run`, JavaScript": partial(
        kill_and_rerun, "run", partial(application, count=200, javascript="app.mjs:answer")
    ),
    "`draft`": partial(kill_and_rerun, "draft", with_instructions),
    "`review --web`": kill_review,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a pattern for the names of the rows to run")
    parser.add_argument("--kills", type=int, default=40, help="for each row")
    chosen = parser.parse_args()
    header("Command", "Kills", "Calls", f"Most paid twice, with {AT_ONCE} in flight")
    for name, trial in ROWS.items():
        if re.search(chosen.only, name):
            row(name, chosen.kills, *trial(chosen.kills, random.Random(1)))
