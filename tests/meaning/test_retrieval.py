import csv
import json

import pytest
from support.suites import cases, chat_suite
from support.tapped import application

from stillgood import NoVerdict, SuiteError, expect

DOCS = [{"id": "a", "text": "Returns take 30 days."}, {"id": 7, "text": "It costs $5."}, {"id": "c"}]
ANSWER = {"answer": "Returns take 30 days.", "docs": DOCS}
IDS = "$.docs[*].id"
PASS = json.dumps({"reason": "fine", "verdict": "pass"})


def function_suite(project, server, *checks, answer=ANSWER):
    project.write("app.py", f"def answer(question):\n    return {answer!r}\n")
    case = {"id": "one", "vars": {"question": "How long?", "wanted": "a"}}
    project.suite(python="app.py:answer", cases=[case], checks=list(checks), judge_model=server.model)


def test_retrieves_through_expect():
    expect(ANSWER).retrieves("a", at=IDS, k=1).retrieves([7, "c"], at=IDS).not_retrieves(
        ["c", "z"], at=IDS, k=2
    )
    expect(["a", "b"], expected=["b", "z"]).retrieves(min=0.5)
    for answer, check, reason in [
        (ANSWER, lambda it: it.retrieves(["a", "c"], at=IDS, k=2), '"c" is at rank 3'),
        (ANSWER, lambda it: it.not_retrieves(["z", 7], at=IDS), 'includes "7"'),
        ({"docs": []}, lambda it: it.retrieves("a", at=IDS), "nothing was retrieved"),
        ({"docs": ["ab"]}, lambda it: it.retrieves("a", at="$.docs"), 'lacks "a"'),
        ({"answer": "a"}, lambda it: it.not_retrieves("a", at=IDS), "is missing"),
    ]:
        with pytest.raises(AssertionError, match=reason):
            check(expect(answer))
    with pytest.raises(NoVerdict, match="Pick the ids"):
        expect(ANSWER).not_retrieves("a", at="$.docs")


@pytest.mark.parametrize("options", [{"k": 0}, {"min": 0}, {"min": 2}, {"ids": []}, {"ids": ""}])
def test_a_check_that_could_not_tell_anything_is_refused(options):
    with pytest.raises(SuiteError):
        expect(["a"]).retrieves(**{"ids": "a"} | options)


def test_reports_give_recall_and_reciprocal_rank(project):
    rows = [(ANSWER, "a"), (ANSWER, [7, "c"]), (ANSWER, "c"), ("Sorry.", "a")]
    written = [{"vars": {"said": json.dumps(said), "wanted": wanted}} for said, wanted in rows]
    project.suite(
        output="{{ said }}", cases=written, checks=[{"retrieves": "{{ wanted }}", "at": IDS, "k": 2}]
    )
    result = project.run("--report", "r.md", "--report", "r.html")
    assert list(result.statuses.values()) == ["pass", "fail", "fail", "fail"]
    figures = {"k": 2, "recall": 0.375, "reciprocal_rank": 0.375}
    assert result.report["suites"][0]["retrieval"] == {"retrieves": figures}
    for text in (result.text, project.read("r.md").replace("`", ""), project.read("r.html")):
        assert "recall@2 37.5%, mean reciprocal rank 0.38" in text


@pytest.mark.parametrize("check", [{"judge": "faithful"}, {"means": {"by": "judge"}}])
def test_a_context_path_gives_the_judge_the_documents(project, server, check):
    server.script = PASS
    function_suite(project, server, check | {"at": "$.answer", "context": "$.docs"})
    assert project.run().code == 0
    (request,) = server.requests
    assert "It costs $5." in request.prompt and "$.docs" not in request.prompt
    function_suite(project, server, check | {"at": "$.answer", "context": "$.sources"})
    assert project.run().code == 1


def test_means_needs_both_the_answer_and_its_context_to_say_it(project, server):
    server.script = lambda request: PASS.replace("pass", "fail") if "costs" in request.prompt else PASS
    check = {"means": "Returns take a month.", "by": "judge", "at": "$.answer", "context": "$.docs[1]"}
    function_suite(project, server, check)
    assert "the context does not say" in project.run().verdicts[0]["reason"]


def test_grounded_takes_a_path_and_a_price_is_none():
    expect(ANSWER).grounded(context="$.docs", at="$.answer").grounded("$.docs[*]", at="$.answer")
    expect("It is $5.").grounded(context="$5 is the price")
    for context in ("$.docs[1]", "$.none"):
        with pytest.raises(AssertionError, match='has "30'):
            expect(ANSWER | {"none": []}).grounded(context=context, at="$.answer")


def test_faithful_to_nothing_but_the_question_is_an_error(project, server):
    function_suite(project, server, {"judge": "faithful", "at": "$.answer"})
    result = project.run()
    assert (result.code, server.requests) == (2, []) and "context: $.docs" in result.text
    chat_suite(project, server, cases("Why?"), [{"judge": "faithful"}], judge_model=server.model)
    assert (project.run().code, len(server.requests)) == (2, 1)
    with pytest.raises(NoVerdict, match="nothing but the question"):
        expect("Yes.", vars={"question": "Why?"}, judge_model=server.model).judge("faithful")


def test_with_no_context_an_applications_is_what_its_model_was_sent(project, server):
    server.script = lambda request: PASS if "Criterion" in request.prompt else "Returns take 30 days."
    checks = ["grounded", {"judge": "faithful"}]
    code = "def answer(q): return ask(q, system='Policy: 30 days.')"
    application(project, server, code, cases=1, checks=checks, judge_model=server.model)
    assert project.run().code == 0 and "system: Policy: 30 days." in server.requests[-1].prompt
    # A draft that is sent back for polishing is no source.
    code = "def answer(q): return ask('Polish this: ' + ask(q))"
    application(project, server, code, cases=1, checks=checks, judge_model=server.model)
    assert project.run().verdicts[0]["outcome"] == "fail" and server.requests[-1].prompt.count("30 days") == 1


def test_calibrate_on_our_own_report_shows_the_judge_only_the_variables(project, server):
    server.script = PASS
    function_suite(project, server, {"judge": "It answers {{ question }}"})
    project.run("--report", "r.csv")
    with (project.path / "r.csv").open(newline="", encoding="utf-8-sig") as file:
        header, row = csv.reader(file)
    with (project.path / "labels.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([[*header, "label", "my thoughts"], [*row, "fail", "dreadful"]])
    assert project.cli("calibrate", "labels.csv", "--offline").code == 0  # It asks just what the run asked.


def test_calibrate_measures_the_judge_of_a_chains_step(project, server):
    server.script = PASS
    project.write("one.md", "{{ input }}")
    chain = [
        {"name": "draft", "prompt": "one.md", "checks": [{"judge": "Kind."}]},
        {"name": "b", "prompt": "one.md"},
    ]
    project.suite(model=server.model, judge_model=server.model, chain=chain, cases=cases("a"))
    project.write("labels.csv", "input,output,label,notes\nq,Hello,pass,lovely\n")
    result = project.cli("calibrate", "labels.csv")
    assert result.code == 0 and "draft.judge" in result.text
    assert "Hello" in server.requests[0].prompt and "lovely" not in server.requests[0].prompt
