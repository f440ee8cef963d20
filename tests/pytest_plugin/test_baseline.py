import json
from collections import Counter

import pytest

TESTS = """
    import os, pytest
    from log import log
    from stillgood import expect

    SEEN = set()

    def model(name):
        log(name)
        first = name not in SEEN
        SEEN.add(name)
        bad = name in os.environ.get("BROKEN", "").split() or (first and name == os.environ.get("SLIP"))
        return "bad" if bad else "good, says ann.lee@mailbox.org"

    @pytest.mark.stillgood
    @pytest.mark.parametrize("name", ["a", "b", "c", "d"])
    def test_it(name):
        expect(model(name)).contains("good")
"""


def calls(project):
    counts = Counter(project.lines("log.txt"))
    (project.path / "log.txt").unlink()
    return counts


def entries(project):
    return json.loads(project.read("pytest.baseline.json"))["cases"]


@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_test_whose_answer_never_varies_runs_only_a_few_times(project, workers):
    project.write("test_it.py", TESTS)
    accepted = project.pytest("--stillgood-accept", "-n", workers, env={"BROKEN": "d"})
    assert accepted.code == 0 and accepted.text.count("Wrote pytest.baseline.json") == 1
    assert calls(project) == dict.fromkeys("abcd", 30)
    assert [entry["passed"] for entry in entries(project).values()] == ["30/30"] * 3 + ["0/30"]
    assert entries(project)["test_it.py::test_it[a]"]["answer"] == "good, says [email]"

    noisy = project.pytest("-n", workers, env={"BROKEN": "d", "SLIP": "b"}, report=True)
    assert (noisy.code, list(noisy.statuses.values())) == (0, ["pass", "flaky", "pass", "known_failing"])
    assert noisy.named("skipped") == ["test_it[b]", "test_it[d]"]
    made = calls(project)
    assert (made["a"], made["c"]) == (5, 5) and 25 <= made["b"] < 30

    broken = project.pytest("-n", workers, env={"BROKEN": "b"}, report=True)
    assert (broken.code, list(broken.statuses.values())) == (1, ["pass", "regressed", "pass", "fixed"])
    assert broken.named("failure") == ["test_it[b]"]
    assert min(sample["index"] for sample in broken.cases["test_it.py::test_it[b]"]["samples"]) == 30


def test_a_new_or_edited_test_has_no_standing_but_layout_is_no_edit(project):
    project.write("test_it.py", TESTS)
    broken = {"BROKEN": "d e"}
    project.pytest("--stillgood-accept", env=broken)
    project.write("test_it.py", TESTS.replace('"d"]', '"d", "e"]').replace('("good")', "('good')  # Why."))
    result = project.pytest(env=broken)
    assert (result.named("failure"), result.named("skipped")) == (["test_it[e]"], ["test_it[d]"])
    project.write("test_it.py", TESTS.replace('("good")', '("says")'))
    assert project.pytest(env=broken).named("failure") == ["test_it[d]"]


def test_a_run_in_which_nothing_passes_is_not_green(project):
    project.write("test_it.py", TESTS)
    project.pytest("--stillgood-accept", env={"BROKEN": "a b c d"})
    result = project.pytest(env={"BROKEN": "a b c d"})
    assert result.code == 1 and "No case passed." in result.xml


def test_a_thin_broad_decline_fails_the_run(project):
    project.write(
        "test_it.py",
        TESTS.replace('["a", "b", "c", "d"]', "[str(n) for n in range(60)]").replace(
            'name == os.environ.get("SLIP")', 'int(name) < int(os.environ["SLIP"])'
        ),
    )
    project.pytest("--stillgood-accept", env={"SLIP": "0"})
    result = project.pytest(env={"SLIP": "12"}, report=True)
    assert (result.code, len(result.named("failure"))) == (1, 12)
    assert "regressed" not in result.statuses.values() and "passes less often" in result.xml


def test_accepting_some_tests_keeps_the_others_and_drops_those_that_are_gone(project):
    project.write("test_it.py", TESTS)
    project.write("test_other.py", TESTS)
    project.pytest("--stillgood-accept")
    project.write("test_it.py", TESTS.replace(', "d"]', "]"))
    project.pytest("--stillgood-accept", "test_it.py::test_it[a]")
    assert len(entries(project)) == 8
    project.pytest("--stillgood-accept", "test_it.py", "-k", "test_it[b]", env={"BROKEN": "b"})
    found = entries(project)
    assert len(found) == 8 and found["test_it.py::test_it[b]"]["passed"].startswith("0/")
    project.pytest("--stillgood-accept", "test_it.py")
    assert len(entries(project)) == 7
    (project.path / "test_other.py").unlink()
    project.pytest("--stillgood-accept")
    assert len(entries(project)) == 3


@pytest.mark.parametrize("fault", ["expect(model(name)).no_pii()", "1 / 0"])
def test_errors_and_critical_failures_are_never_accepted(project, fault):
    project.write("test_it.py", TESTS + f"        if name == 'c': {fault}\n")
    result = project.pytest("--stillgood-accept")
    assert (result.code, result.named("failure")) == (1, ["test_it[c]"])
    assert "Refused to write" in result.text and not (project.path / "pytest.baseline.json").exists()


def test_a_damaged_baseline_is_a_usage_error(project):
    project.write("test_it.py", TESTS)
    project.write("pytest.baseline.json", "<<<<<<< HEAD\n{}")
    result = project.pytest()
    assert result.code == 4 and "merge conflict" in result.text


IN_TURN = """
    import os, pytest
    from stillgood import expect

    def helper(answer):
        assert "one" in answer
        assert "two" in answer

    @pytest.mark.stillgood
    def test_fine(): pass

    @pytest.mark.stillgood
    def test_it():
        answer = os.environ["ANSWER"]
        BODY
"""


@pytest.mark.parametrize(
    ("body", "workers"),
    [
        ('assert "one" in answer\n        assert "two" in answer', "0"),
        ('assert "one" in answer\n        assert "two" in answer', "2"),
        ("helper(answer)", "0"),
        ('expect(answer).contains("one").contains("two").no_pii()', "0"),
    ],
)
def test_a_known_failure_that_fails_at_an_earlier_assertion_has_regressed(project, body, workers):
    def run(answer, *flags):
        return project.pytest("-n", workers, *flags, env={"ANSWER": answer}, report=not flags)

    project.write("test_it.py", code := IN_TURN.replace("BODY", body))
    assert run("one", "--stillgood-accept").code == 0
    for line in ("def helper(answer):", "def test_it():"):
        code = code.replace(line, f'# Moved.\n\n    {line}\n        "A docstring."\n        # A comment.\n')
    project.write("test_it.py", code)
    for answer, exit_code, status in (("one", 0, "known_failing"), ("other", 1, "regressed")):
        result = run(answer)
        assert (result.code, result.statuses["test_it.py::test_it"]) == (exit_code, status), result.text
    assert result.named("failure") == ["test_it"]
    assert run("one two").code == run("other", "--stillgood-accept").code == run("other").code == 0
