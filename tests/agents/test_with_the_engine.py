"""The cache, baselines, budgets and the rest, on conversations."""

import json
from copy import deepcopy

import jsonschema_rs
import pytest

ROME = ("get_weather", {"city": "Rome"})
SCRIPT = [
    {"thought": [{"contains": "weather"}], "call": "get_weather", "observe": "9"},
    {"checks": [{"contains": "9"}]},
]
GOOD = (["The weather.", ROME], "9 degrees")


@pytest.fixture
def two(agents):
    for name in "ab":
        agents.case(name, *GOOD, steps=deepcopy(SCRIPT))
    return agents


def test_only_the_turns_that_changed_are_paid_for(two):
    def made():
        return two.run().report["calls"]["made"]

    assert [made(), made()] == [4, 0]
    two.cases["a"]["steps"][1]["checks"] = [{"contains": "degrees"}]
    assert made() == 0
    two.cases["a"]["steps"][0]["observe"] = "nine"
    assert made() == 1
    two.tools[0]["description"] = "The weather now."
    assert made() == 4


def test_samples_budgets_dry_runs_shards_and_reports(two):
    assert "Planned: 12 calls" in two.run("--dry-run", "--samples", 3).text and not two.server.requests
    assert (two.run(budget={"calls": 3}).code, len(two.server.requests)) == (3, 3)
    assert two.run("--samples", 3).report["calls"]["made"] == 9

    two.plays["b"] = (GOOD[0], "Cold")
    two.write()
    for shard in (1, 2):
        two.project.cli("run", "--fresh", "--shard", f"{shard}/2", "--report", f"{shard}.json")
    reports = [f"report.{kind}" for kind in ("md", "xml", "csv")]
    merged = two.project.cli(
        "merge", "1.json", "2.json", *(x for name in reports for x in ("--report", name))
    )
    assert merged.code == 1 and "✗ model │ Cold" in merged.text
    assert all("step 2 contains" in two.project.read(name) for name in reports)


def test_against_a_baseline(two):
    two.plays["a"] = (["Hmm.", ROME], "9 degrees")
    two.write()
    assert two.project.cli("accept").code == 0
    two.cases = dict(reversed(two.cases.items()))
    same = two.run()
    assert (same.code, same.statuses, two.server.requests) == (0, {"a": "known_failing", "b": "pass"}, [])

    two.plays["a"] = (["Hmm.", ROME], "Cold")
    two.tools[0]["description"] = "Something else."
    worse = two.run()
    assert (worse.code, worse.statuses["a"]) == (1, "regressed"), (
        "the first step always failed, and hides nothing"
    )
    assert [change["check"] for change in worse.cases["a"]["changes"]] == ["step 2 contains"]
    assert "Something else." in worse.text


def test_an_edited_script_has_no_standing(two):
    two.plays["a"] = (GOOD[0], "Cold")
    two.write()
    two.project.cli("accept")
    two.cases["a"]["steps"][0]["observe"] = "9 degrees"
    result = two.run()
    assert (result.code, result.statuses["a"]) == (1, "fail")


def test_a_python_mock_is_never_taken_to_be_unchanged(agents):
    agents.case("a", [ROME], "Done", checks=[{"equals": "Done"}])
    agents.project.write("tools.py", "def weather(city): return 'warm'")
    agents.write(mocks={"get_weather": {"python": "tools.py:weather"}})
    agents.project.cli("accept")
    assert json.loads(agents.project.read("stillgood.baseline.json"))["cases"]["a"].get("request") is None
    agents.project.write("tools.py", "def weather(city): raise SystemExit")
    assert agents.project.cli("run", "--dry-run").code == 0
    assert agents.project.run().code == 3


def test_against_a_commit_with_its_tools_and_todays_steps(two):
    two.case("free", [ROME], "Done", checks=[{"calls": "get_weather"}])
    two.case("known", [ROME], "Cold", steps=SCRIPT)
    two.write(mocks={"get_weather": "9"})
    two.project.commit()
    two.tools[0]["description"] = "Never use this."
    two.server.script = lambda one: "No." if b"Never" in one.raw and b'"a"' in one.raw else two.play(one)
    result = two.run("--against", "main", mocks={"get_weather": "9"})
    assert result.statuses == {"a": "regressed", "b": "pass", "free": "pass", "known": "known_failing"}


def test_cases_that_differ_only_in_their_scripts_keep_their_ids(agents):
    agents.plays["x"] = ([ROME],)
    agents.cases = {
        name: {"vars": {"input": "x"}, "steps": [{"call": name}]} for name in ("get_weather", "wipe")
    }
    before = agents.run().statuses
    agents.cases = dict(reversed(agents.cases.items()))
    assert agents.run().statuses == before and set(before.values()) == {"pass", "fail"}


def test_the_schema_knows_these_keys(two):
    validator = jsonschema_rs.validator_for(json.loads(two.project.cli("schema").text))
    mocks = {"wipe": "done", "get_weather": [{"args": {"city": "Rome"}, "result": {"celsius": 9}}]}
    wanted = {"name": "wipe", "times": {"max": 1}, "checks": ["json"]}
    two.write(mocks=mocks, max_turns=3, calling="native", checks=[{"calls": [wanted], "order": "any"}])
    suite = json.loads(two.project.read("stillgood.yaml"))
    validator.validate(suite)
    validator.validate({"chain": [{"name": "a", "prompt": "a.md", "checks": ["json"]}], "cases": "a.csv"})
    suite["cases"][0]["steps"][0]["obsrve"] = 1
    assert not validator.is_valid(suite)


def test_blame_finds_the_line_that_broke_a_script(two):
    two.write(system="Help.\nBe kind.\n")
    two.project.cli("accept")
    two.server.script = lambda one: "No." if b"Use no tools" in one.raw else two.play(one)
    two.write(system="Help.\nUse no tools.\nBe kind.\n")
    result = two.project.cli("blame")
    assert result.code == 0 and "Use no tools." in result.text, result.text
    assert all("tools" in request.body for request in two.server.requests)
