import json
import random

import pytest
from scipy.stats import binomtest

from stillgood.tools.calibrate.agreement import Graded, best_bar


def calibrate(project, *args):
    result = project.cli("calibrate", *args, "--report", "figures.json")
    assert result.code == 0, result.text
    return result.text, json.loads(project.read("figures.json"))["judges"]


def test_recorded_verdicts_give_the_textbook_figures(project):
    rows = ["yes,pass"] * 20 + ["yes,fail"] * 5 + ["no,pass"] * 10 + ["no,fail"] * 15
    project.write("labels.csv", "\n".join(["Label,Verdict", *rows]))
    text, [judge] = calibrate(project, "labels.csv")
    assert (judge["agreement"]["rate"], judge["kappa"]) == pytest.approx((0.7, 0.4))
    for name, count in (("false_passes", 10), ("false_fails", 5)):
        assert judge[name]["interval"] == pytest.approx(binomtest(count, 25).proportion_ci(method="wilson"))
    assert "15 disagreements" in text and judge["disagreements"][0]["judge"] == "pass"


def test_the_suites_scale_is_asked_and_its_best_bar_found(project, server, recorded):
    server.script = lambda request: request.prompt.split("worth ")[1][0]
    recorded(
        {"a": "Hi"},
        {"judge": {"rubric": "Helps {{ who }}?", "scale": [1, 5], "min": 3}},
        judge_model=server.model,
    )
    rows = [f"Ann,worth {score} points,{'pass' if score in '45' else 'fail'}" for score in "123459"]
    project.write("labels.csv", "\n".join(["who,response,reviewer", *rows]))
    text, [judge] = calibrate(project, "labels.csv", "--column", "label=reviewer")
    assert (judge["false_passes"]["count"], judge["no_verdict"], judge["best_bar"]["min"]) == (1, 1, 4)
    assert "`min: 4`" in text and "Helps Ann?" in server.requests[0].prompt
    assert not any("fail" in request.prompt for request in server.requests)


def test_a_judge_that_prefers_the_first_answer_is_found_out(project, server, recorded):
    server.script = "A"
    recorded({"a": "Hi"}, {"judge": "Better.", "against": "expected"}, judge_model=server.model)
    project.write(
        "pairs.json", [{"output_1": f"x{n}", "output_2": f"y{n}", "label": 1 + n % 2} for n in range(6)]
    )
    _, [judge] = calibrate(project, "pairs.json")
    rates = [judge[name]["rate"] for name in ("agreement", "first_shown_wins", "same_in_both_orders")]
    assert (rates, judge["kappa"]) == ([0.5, 1, 0], 0)


def test_recorded_pairs_by_judge(project):
    winners = {"good": ["1", "1", "2", "2"], "poor": ["1", "2", None, "tie"]}
    rows = [
        {"index": n // 2, "judge": judge, "swapped": n % 2 == 1, "winner": winner, "label": 1 + n // 2}
        for judge, each in winners.items()
        for n, winner in enumerate(each)
    ]
    project.write("pairs.jsonl", "\n".join(map(json.dumps, rows)))
    assert "--by judge" in project.cli("calibrate", "pairs.jsonl").text
    _, judges = calibrate(project, "pairs.jsonl", "--by", "judge")
    assert {judge["name"]: judge["agreement"]["rate"] for judge in judges} == {"good": 1, "poor": 0.375}


def test_a_judge_that_is_down_is_not_measured(project, server, recorded):
    server.script = "I cannot grade this"
    recorded({"a": "Hi"}, {"judge": "Polite."}, judge_model=server.model)
    project.write("labels.csv", "output,label\nHi,pass\nGo,fail")
    assert project.cli("calibrate", "labels.csv").code == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("label,verdict\n", "no labelled answers"),
        ("grade,verdict\npass,pass", "no column `label`"),
        ("label,verdict\npass,pass\nmeh,fail", "labels.csv:3"),
        ("label,verdict\n,pass", "is empty"),
        ("label,score\npass,nan", "a plain number"),
        ("label,output\npass,Hi", "--check: judge-1"),
    ],
)
def test_bad_input_is_named(project, server, recorded, content, message):
    recorded({"a": "Hi"}, {"judge": "Polite."}, {"judge": "Brief."}, judge_model=server.model)
    project.write("labels.csv", content)
    result = project.cli("calibrate", "labels.csv")
    assert result.code == 2 and message in result.text


def test_no_bar_beats_the_best_one():
    chance = random.Random(5)
    for _ in range(200):
        items = [Graded("", n % 3 == 0, None, round(chance.random(), 3)) for n in range(12)]

        def cost(bar, items=items):
            return sum((2 if item.label else 1) for item in items if (item.score >= bar) != item.label)

        assert cost(best_bar(items)) == min(cost(bar) for bar in sorted({item.score for item in items})[1:])
