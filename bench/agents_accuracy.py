"""Does `calls` agree with a plain comparison on recorded trajectories?

python bench/agents_accuracy.py FOLDER

FOLDER holds tool_calls.jsonl and conversations.jsonl, cut from the GPT-4o airline trajectories of tau-bench
(Sierra, MIT licence).
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path


def rows(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def run(cases, check):
    """The report's cases, and what the terminal showed."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))
        suite = {"output": "{{ messages }}", "cases": "cases.jsonl", "checks": [check]}
        (folder / "stillgood.yaml").write_text(json.dumps(suite))
        command = [sys.executable, "-m", "stillgood", "run", "-v", "--report", "report.json"]
        done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
        return json.loads((folder / "report.json").read_bytes())["suites"][0]["cases"], done.stdout


def plainly(order, wanted, made):
    if order == "exact":
        return wanted == made
    if order == "any":
        return not Counter(wanted) - Counter(made)
    rest = iter(made)
    return all(call in rest for call in wanted)


def compare(trials, order, with_args):
    cases, verdicts = [], []
    for number, trial in enumerate(trials):
        wanted = [(one["name"], one["kwargs"]) for one in trial["expected_actions"]]
        made = [
            (one["function"]["name"], json.loads(one["function"]["arguments"])) for one in trial["tool_calls"]
        ]
        spelt = (
            [(name, with_args and json.dumps(args, sort_keys=True)) for name, args in calls]
            for calls in (wanted, made)
        )
        verdicts.append("pass" if plainly(order, *spelt) else "fail")
        expected = [{"name": name, "args": args} if with_args else name for name, args in wanted]
        messages = [{"role": "assistant", "tool_calls": trial["tool_calls"]}]
        cases.append({"id": str(number), "messages": messages, "expected": expected})
    results, _ = run(cases, {"calls": None, "order": order})
    agreed = sum(one["status"] == verdict for one, verdict in zip(results, verdicts, strict=True))
    label = f"order: {order}, {'names and arguments' if with_args else 'names'}"
    print(f"{label:36} {agreed}/{len(trials)} agree, {verdicts.count('pass')} pass")
    return agreed == len(trials)


def display(conversations):
    cases = [{"id": str(one["task_id"]), "messages": one["messages"]} for one in conversations]
    results, shown = run(cases, {"calls": "a_tool_that_none_has"})
    whole = sum(
        [one["role"] for one in result["samples"][0]["transcript"]]
        == [one["role"] for one in case["messages"]]
        for result, case in zip(results, cases, strict=True)
    )
    turns = sum(message["role"] == "assistant" for case in cases for message in case["messages"])
    print(
        f"{whole}/{len(cases)} conversations load whole; {shown.count(' model │')}/{turns} model turns shown"
    )
    return whole == len(cases) and shown.count(" model │") == turns


if __name__ == "__main__":
    data = Path(sys.argv[1])
    trials = rows(data / "tool_calls.jsonl")
    good = [compare(trials, order, args) for order in ("listed", "any", "exact") for args in (True, False)]
    sys.exit(not (display(rows(data / "conversations.jsonl")) and all(good)))
