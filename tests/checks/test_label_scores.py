"""Precision, recall and F1 for each label, and the gate's bar on their mean."""

import json

import pytest

# F1 is 80% for bug (4 of 5 found, 4 of 5 right), and 50% for billing.
ANSWERS = [("bug", "bug")] * 4 + [("bug", "billing"), ("billing", "billing"), ("billing", "bug")]


@pytest.fixture
def classified(project):
    def write(gate, answers=ANSWERS, checks=({"label": ["bug", "billing"]},)):
        cases = [
            {"id": f"c{number}", "expected": expected, "vars": {"response": answer}}
            for number, (expected, answer) in enumerate(answers)
        ]
        project.suite(output="{{ response }}", cases=cases, checks=list(checks), gate=gate)

    return write


def test_every_report_has_the_scores(project, classified):
    classified({"macro_f1": "65%"})
    result = project.run("--report", "r.md", "--report", "r.html")
    assert result.code == 0, result.text
    [scores] = result.report["suites"][0]["classifiers"]
    assert scores["macro_f1"] == pytest.approx(0.65)
    assert scores["labels"][1] == {"label": "bug", "precision": 0.8, "recall": 0.8, "f1": 0.8, "samples": 5}
    assert "billing 50% 50% 50% 2" in " ".join(result.text.split())
    assert "| `billing` | 50% | 50% | 50% | 2 |" in project.read("r.md")
    assert "macro F1 65% (bar 65%)" in result.text


def test_a_rare_label_fails_the_bar_where_the_pass_rate_holds(project, classified):
    classified({"macro_f1": 0.8, "pass_rate": 0.9}, [("bug", "bug")] * 9 + [("billing", "bug")])
    result = project.run()
    assert result.report["suites"][0]["reasons"] == ["Macro F1 is 47.4%, below the bar of 80%."]
    assert result.code == 1


def test_the_bar_forgives_no_other_check(project, classified):
    classified({"macro_f1": 0.5}, checks=[{"label": ["bug", "billing"]}, {"not_contains": "billing"}])
    assert project.run().report["suites"][0]["reasons"] == ["2 of 7 cases failed."]


def test_an_answer_without_the_part_counts_against_its_label(project, classified):
    answers = [("bug", json.dumps({"kind": "bug"})), ("billing", "oops")]
    classified({"macro_f1": 0.9}, answers, [{"label": ["bug", "billing"], "at": "$.kind"}])
    assert "Macro F1 is 50%" in project.run().text


def test_a_bar_with_no_label_check_is_refused(project, classified):
    classified({"macro_f1": 0.5}, checks=["equals"])
    result = project.run()
    assert result.code == 2 and "no check gives a label" in result.text


def test_shards_leave_the_bar_to_the_merge(project, classified):
    classified({"macro_f1": 0.7})
    for shard in "12":
        assert project.cli("run", "--shard", f"{shard}/2", "--report", f"{shard}.json").code == 0
    merged = project.cli("merge", "1.json", "2.json")
    assert merged.code == 1 and "Macro F1 is 65%" in merged.text
