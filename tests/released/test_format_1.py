"""What the first release stored still opens whole. See README.md."""

import json
import shutil

import pytest
from support.pytest_project import PytestProject

STATUSES = {
    "triage": {"twice": "pass", "crash": "pass", "dark": "known_failing", "6b0efdc3ef69": "pass"},
    "agent": {"scripted": "pass", "free": "pass", "wrong-city": "known_failing"},
    "chain": {"ada": "pass", "ben": "known_failing"},
    "function": {"refund": "pass", "9cf8542059b2": "known_failing"},
    "cached": {"refund": "pass", "9cf8542059b2": "known_failing"},
    "recorded": {"sent": "pass", "a:b": "pass", "no-total": "known_failing"},
}
SERVICES = ["chat", "openai", "azure", "azure-dated", "anthropic", "gemini", "ollama", "openrouter"]


def stored(project, name):
    return json.loads(project.read(name))


def cases_of(report):
    return [case for suite in report["suites"] for case in suite["cases"]]


def comparable(key):
    """Format 2 gives a `python` check another digest."""
    return "python" if key.startswith("python:") else key


def assert_standing(result, statuses, baseline):
    """Each case has its status, and is still judged by each check that the baseline lists."""
    assert result.code == 0, result.text
    assert result.statuses == statuses
    assert "new or edited" not in result.text
    assert not result.report["suites"][0]["reference"].get("removed")
    for name, case in result.cases.items():
        assert not case.get("new"), name
        # A key with no digest is that of a built-in check, which need not be listed where it passes.
        known = {comparable(key) for key in baseline["cases"][name]["checks"] if ":" in key}
        assert {comparable(check["key"]) for check in case["samples"][0]["checks"]} >= known, name


@pytest.mark.parametrize("suite", STATUSES)
def test_every_case_keeps_its_standing(project, suite):
    # A function with no `cache: true` is always called, and reaches no model.
    offline = [] if suite == "function" else ["--offline"]
    result = project.run(f"{suite}.stillgood.yaml", *offline)
    assert_standing(result, STATUSES[suite], stored(project, f"{suite}.baseline.json"))
    assert (project.path / "app-was-called").exists() == (suite == "function")


@pytest.mark.parametrize("suite", ["triage", "agent", "chain", "cached"])
def test_all_ten_accepted_samples_are_replayed(project, suite):
    result = project.run(f"{suite}.stillgood.yaml", "--offline", "--samples", 10)
    assert (result.code, result.statuses) == (0, STATUSES[suite]), result.text
    for case in result.cases.values():
        assert {sample["index"] for sample in case["samples"] if sample.get("cached")} >= set(range(10))
        assert "error" not in {check["outcome"] for sample in case["samples"] for check in sample["checks"]}


def test_a_python_check_keeps_its_counts_under_its_new_key(project):
    def counts(key_as):
        entry = stored(project, "triage.baseline.json")["cases"]["crash"]
        return {key_as(key): tally for key, tally in entry["checks"].items()}

    before = counts(comparable)
    rows = project.read("tickets.csv").splitlines(keepends=True)
    project.write("tickets.csv", "".join(row for row in rows if not row.startswith("dark")))
    result = project.run("triage.stillgood.yaml", "--offline")
    assert project.cli("accept", "triage.stillgood.yaml", "--changed", "--offline").code == 0
    assert (stored(project, "triage.baseline.json")["format"], counts(comparable)) == (2, before)
    keys = {check["key"] for check in result.cases["crash"]["samples"][0]["checks"]}
    assert {key for key in counts(str) if key.startswith("python:")} < keys


def test_the_baseline_knows_that_no_request_changed(project):
    result = project.run("triage.stillgood.yaml", "agent.stillgood.yaml", "chain.stillgood.yaml", "--offline")
    assert "Changed since" not in result.text
    assert [case.get("replayed") for case in cases_of(result.report)] == [True] * 9


def test_accepting_one_case_keeps_the_entries_of_the_others(project):
    before = stored(project, "function.baseline.json")["cases"]["9cf8542059b2"]
    assert project.cli("accept", "function.stillgood.yaml", "--all", "-k", "refund").code == 0
    after = stored(project, "function.baseline.json")["cases"]["9cf8542059b2"]
    assert (after["passed"], after["answer"]) == (before["passed"], before["answer"])
    assert project.run("function.stillgood.yaml").statuses == STATUSES["function"]


def test_a_break_is_a_regression_from_the_stored_counts_and_answer(project):
    project.write("app.py", project.read("app.py").replace("5 days", "a week"))
    result = project.run("function.stillgood.yaml")
    assert (result.code, result.statuses["refund"]) == (1, "regressed")
    assert "10/10 → 0/" in result.text
    assert result.cases["refund"]["answer_before"] == "Refunds take 5 days."


def test_each_service_s_replies_are_replayed(project):
    result = project.run("services", "--offline")
    assert result.statuses == dict.fromkeys([*SERVICES, "embeddings"], "pass"), result.text
    for name in SERVICES:
        sample = result.cases[name]["samples"][0]
        assert (sample["cached"], sample["output"]) == (True, "It is 9 degrees.")
        assert (sample["usage"]["input"], sample["usage"]["output"]) == (20, 10)


def test_goldens_match_and_are_left_alone(project):
    def goldens():
        paths = [*project.path.glob("expected/*"), *project.path.glob("orders/*")]
        return {path: path.read_bytes() for path in paths}

    before = goldens()
    result = project.run("triage.stillgood.yaml", "recorded.stillgood.yaml", "--offline", "--update")
    assert [check["outcome"] for check in result.verdicts if check["name"] == "golden"] == ["pass"] * 7
    assert goldens() == before


@pytest.mark.parametrize("tool", ["blame", "coverage"])
def test_a_tool_s_samples_are_replayed(project, tool):
    if tool == "blame":
        shutil.copy(project.path / "edited.md", project.path / "triage.md")
    result = project.cli(tool, "triage.stillgood.yaml", "--offline", "--report", "again.json")
    then, now = stored(project, f"reports/{tool}.json"), stored(project, "again.json")
    if result.code == 0:
        found = {"blame": "+ Never say billing.", "coverage": "1 of 3 instructions protected"}
        assert found[tool] in result.text
    else:
        # A version that wants more samples cannot finish offline, but must use those that were paid for.
        assert now["calls"]["cached"] >= then["calls"]["made"] + then["calls"]["cached"], result.text


def test_a_comparison_s_samples_are_replayed(project):
    result = project.cli("compare", "triage.stillgood.yaml", "--prompt", "edited.md", "--offline")
    assert result.code == 0, result.text
    assert 'B: label: the answer names "bug", not "billing"' in result.text


def test_the_history_is_shown_and_added_to(project):
    shown = project.cli("history").text
    for line in ["triage  2 runs", "pytest  2 runs", "agent  1 run", "75% → 75%", "2 runs; never passed"]:
        assert line in shown
    assert "known_failing" in project.cli("history", "--case", "dark").text
    assert "triage  2 runs" in project.cli("history", "reports/run.json").text, "it has that run already"
    project.run("triage.stillgood.yaml", "--offline")
    shown = project.cli("history", "--suite", "triage").text
    assert "triage  3 runs" in shown
    assert shown.count("  458c610  ") == 3, "the prompt's version is the same"


def test_a_report_is_added_to_an_empty_history(project):
    shutil.rmtree(project.path / ".stillgood")
    result = project.cli("history", "reports/run.json")
    assert result.code == 0, result.text
    for suite, statuses in STATUSES.items():
        failing = next(name for name, status in statuses.items() if status == "known_failing")
        assert f"{suite}  1 run" in result.text
        assert f"{failing}  since" in result.text


@pytest.mark.parametrize(
    ("name", "finding"),
    [
        ("run", "triage.baseline.json"),
        ("compare", "cannot tell"),
        ("blame", "1 of 2 edits is to blame"),
        ("coverage", "Money matters are billing."),
        ("shard-1", "agent.baseline.json"),
    ],
)
def test_a_report_is_viewed(project, name, finding):
    result = project.cli("view", f"reports/{name}.json", "--no-open", "-o", "page.html")
    assert result.code == 0, result.text
    page = project.read("page.html")
    assert finding in page
    for case in cases_of(stored(project, f"reports/{name}.json")):
        assert json.dumps(case["id"]) in page
        assert json.dumps(case["samples"][0]["output"]) in page


def test_the_last_run_is_viewed(project):
    assert project.cli("view", "--no-open", "-o", "page.html").code == 0
    assert "test_calls.py::test_the_model_is_asked" in project.read("page.html")


def holds(now, then):
    """Whether `now` is `then`, with perhaps more keys at any depth."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def test_shards_are_merged_with_nothing_lost(project):
    shards = ["reports/shard-1.json", "reports/shard-2.json"]
    result = project.cli("merge", *shards, "--offline", "--report", "whole.json")
    assert result.code == 0, result.text
    result.report = stored(project, "whole.json")
    assert result.statuses == STATUSES["triage"] | STATUSES["agent"]
    for shard in shards:
        for case in cases_of(stored(project, shard)):
            assert holds(result.cases[case["id"]], case), case["id"]


def test_every_marked_test_keeps_its_standing(project):
    tests = PytestProject(project.path / "tests")
    statuses = {
        "test_app.py::test_plain[It crashes-bug]": "pass",
        "test_app.py::test_plain[It freezes-bug]": "known_failing",
        "test_app.py::test_mapping[ticket0]": "pass",
        "test_app.py::test_mapping[ticket1]": "known_failing",
        "test_app.py::TestReply::test_greeting": "pass",
    }
    assert_standing(tests.pytest(report=True), statuses, stored(tests, "pytest.baseline.json"))


def test_recordings_replay(project, server):
    env = {"OPENAI_BASE_URL": f"{server.url}/v1", "OPENAI_API_KEY": "none"}
    result = PytestProject(project.path / "calls").pytest("--stillgood-calls=replay", env=env, report=True)
    assert (result.code, server.requests) == (0, []), result.text
    (case,) = result.cases.values()
    assert [sample["output"] for sample in case["samples"]] == ["bug", "bug"]
