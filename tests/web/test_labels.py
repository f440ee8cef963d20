"""Labels: their order, their file, and what `calibrate` and `rejects` make of them."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.promptfoo import has, saying, write_config
from support.review import Refusal, judged_suite, saved_labels
from support.server import chat
from support.suites import chat_suite, numbered

ANSWERS = {"a": "Gladly.", "b": "A rude reply.", "c": "Of course.", "d": "Another rude one.", "e": "Yes."}
FILE = "stillgood.labels.jsonl"


def by_case(web, order="random"):
    return {answer["case"]: answer for answer in web.upcoming(order)}


def calibrated(project, *args):
    result = project.cli("calibrate", *args, "--report", "figures.json")
    assert result.code == 0, result.text
    return json.loads(project.read("figures.json"))["judges"], result.text


def test_only_the_random_sample_feeds_the_figures_here_and_in_calibrate(project, server, review):
    judged_suite(project, server, ANSWERS)
    web = review().load()
    answers = by_case(web)
    assert not any(word in json.dumps(answers) for word in ("scolds", "courteous", "fail", "pass"))
    assert "verdicts" not in web.post("answer", id=answers["b"]["id"])
    assert web.label(answers["a"], "pass")["verdicts"][0]["reason"] == "It is courteous."
    web.label(answers["b"], "fail")
    web.label(answers["c"], "fail", note="It promises too much.")
    web.label(answers["d"], "pass", "doubtful")
    assert "verdicts" not in web.label(answers["e"], "skip")

    (judge,) = web.post("agreement")["judges"]
    assert judge["figures"][0] == ["agreement", "66.7%", "20.8% to 93.9%", "2 of 3"]
    assert [(each["case"], each["random"]) for each in judge["disagreements"]] == [("d", False), ("c", True)]
    asked = len(server.requests)
    for args in ((), ("stillgood.yaml",), (FILE,), (".", "--check", "judge")):
        (figures,), text = calibrated(project, *args)
        assert (figures["items"], figures["false_passes"]["count"], figures["false_fails"]["count"]) == (
            3,
            1,
            0,
        )
        assert "20.8% to 93.9%" in text and "1 label from outside" in text and "Skipped: 1" in text
    assert len(server.requests) == asked  # The judge is shown just what the run showed it.
    # The doubtful one keeps its place in the sample, and the skipped one comes round again.
    assert list(by_case(web)) == ["d", "e"]


def test_an_edited_judge_is_asked_about_answers_whose_run_and_cases_are_gone(project, server, review):
    judged_suite(project, server, ANSWERS)
    web = review().load()
    web.label(by_case(web)["b"], "fail", note="My own remark")
    checks = [{"judge": "It is kind."}, {"judge": "It is brief.", "when": "vars.question == 'About z?'"}]
    judged_suite(project, server, {"z": "New."}, checks=checks)
    assert "A judge has changed since 1 label" in web.load().post("agreement")["notes"][0]
    assert web.post("answer", id=saved_labels(project)["b"]["id"])["answer"]["text"] == "A rude reply."
    (figures,), _ = calibrated(project)
    assert (figures["name"], figures["agreement"]["count"]) == ("judge-1", 1)
    prompt = server.requests[-1].prompt
    assert (
        "About b?" in prompt
        and "A rude reply." in prompt
        and "It is kind." in prompt
        and "remark" not in prompt
    )


def test_a_faithful_judge_is_shown_the_prompt_again(project, server, review):
    server.script = lambda request: chat(
        '{"reason": "So.", "verdict": "pass"}' if "Criterion" in request.prompt else "Yes."
    )
    project.write("prompt.md", "Returns take 30 days.\n{{ input }}")
    keys = {"prompt": "prompt.md", "judge_model": server.model}
    chat_suite(project, server, numbered(1), [{"judge": "faithful"}], **keys)
    project.run()
    web = review().load()
    web.label(web.upcoming()[0], "pass")
    calibrated(project, "--fresh")
    assert server.requests[-1].prompt == server.requests[-2].prompt


def test_the_order_is_the_same_after_a_rerun_and_whatever_the_verdicts(project, server, review):
    answers = {f"c{number}": "rude" if number < 20 else "kind" for number in range(40)}
    judged_suite(project, server, answers)
    web = review().load()
    order = list(by_case(web))
    assert order != sorted(order, key=list(answers).index)
    judged_suite(project, server, dict(reversed(answers.items())), checks=[{"contains": "rude"}])
    assert list(by_case(web.load())) == order


def test_the_doubtful_come_first_and_chosen_cases_are_no_sample(project, server, review):
    answers = {f"c{number}": "rude" if number % 2 else "kind" for number in range(20)} | {"odd": "kind spam"}
    judged_suite(project, server, answers, checks=[{"judge": "It is polite."}, {"not_contains": "spam"}])
    assert review().load().upcoming("doubtful")[0]["case"] == "odd"
    web = review("-k", "odd").load()
    assert not web.label(web.upcoming()[0], "pass")["label"]["random"]
    result = project.cli("calibrate")
    assert result.code == 2 and "no judged answer of the random sample" in result.text


def test_two_servers_and_a_kill_lose_no_label(project, server, review):
    judged_suite(project, server, ANSWERS)
    one, other = review().load(), review().load()
    answers = list(by_case(one).values())
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda web, answer: web.label(answer, "pass"), [one, other] * 3, answers))
    with pytest.raises(Refusal, match="labelled elsewhere"):
        other.label(answers[0], "fail")
    one.kill()
    other.kill()
    assert {name: label["label"] for name, label in saved_labels(project).items()} == dict.fromkeys(
        ANSWERS, "pass"
    )


def test_labels_from_two_branches_are_all_kept_even_in_a_conflict(project, server, review):
    judged_suite(project, server, ANSWERS)
    project.write(FILE, "")
    project.commit()
    web = review().load()
    answers = by_case(web)
    for branch, grades in (("theirs", {"a": "pass", "b": "pass"}), ("ours", {"b": "fail", "c": "pass"})):
        project.git("checkout", "-b", branch, "main")
        for name, grade in grades.items():
            web.label(answers[name], grade)
        project.commit()
    with pytest.raises(Exception, match="merge"):
        project.git("merge", "theirs")
    assert "<<<<<<<" in project.read(FILE)
    web.label(answers["d"], "fail")
    grades = {name: label["label"] for name, label in saved_labels(project).items()}
    assert grades == {"a": "pass", "b": "fail", "c": "pass", "d": "fail"}


@pytest.mark.parametrize(("line", "message"), [("{", "unreadable"), ('{"format":2}', "Upgrade stillgood")])
def test_a_file_that_cannot_be_read_is_never_overwritten(project, server, review, line, message):
    judged_suite(project, server, ANSWERS)
    web = review().load()
    first, second, *_ = web.upcoming()
    web.label(first, "pass")
    content = project.write(FILE, project.read(FILE) + line).read_bytes()
    with pytest.raises(Refusal, match=f"{FILE}:2: .*{message}"):
        web.label(second, "pass")
    assert message in project.cli("calibrate").text
    assert (project.path / FILE).read_bytes() == content


def test_private_text_is_masked_or_left_out_as_in_the_baseline(project, server, review):
    key = "sk-proj-" + "Zq8Lm3Xv7Rt2Yp5Wn9Kc4Hd6"
    judged_suite(project, server, {"a": f"Write to ann.lee@fastmail.com with {key}.", "b": "Plain words."})
    web = review().load()
    answers = by_case(web)
    web.label(answers["a"], "fail", note="ann.lee@fastmail.com is a customer")
    with pytest.raises(Refusal, match="made-up values"):  # Masked, it would fail every run.
        web.post("add_reject", id=answers["a"]["id"])
    assert saved_labels(project)["a"]["output"] == "Write to [email] with [secret]."
    assert not any(word in project.read(FILE) + project.read("stillgood.yaml") for word in (key, "ann.lee"))

    judged_suite(project, server, {"b": "Plain words."})
    project.cli("accept", "--no-answers")
    web.load().label(answers["b"], "pass")
    assert "Plain words" not in project.read(FILE) and "About b" not in project.read(FILE)
    assert calibrated(project)[0][0]["items"] == 2


def test_a_judge_is_not_blamed_for_what_masking_hides_from_it(project, server, review):
    judged_suite(project, server, {"a": "Write to rude@fastmail.com today."})
    web = review().load()
    web.label(web.upcoming()[0], "fail")
    assert calibrated(project)[0][0]["false_passes"]["count"] == 0
    judged_suite(project, server, {"z": "New."}, checks=[{"judge": "It is kind."}])
    assert "masked in 1 answer" in calibrated(project)[1] and "[email]" in server.requests[-1].prompt
    with pytest.raises(Refusal, match="masked copy"):
        web.load().post("add_reject", id=saved_labels(project)["a"]["id"])


def test_a_label_that_is_changed_after_its_verdict_is_told_of(project, server, review):
    judged_suite(project, server, {"a": "Gladly."})
    web = review().load()
    answer = web.label(web.upcoming()[0], "skip")
    for grade, is_changed in (("fail", False), ("pass", True), ("pass", True), ("fail", False)):
        answer = web.label(answer, grade)
        assert bool(web.post("agreement")["notes"]) == is_changed
    web.label(answer, "pass")
    assert "once the verdict was shown: 1 of" in calibrated(project)[1]


def test_a_conversation_is_no_reject_since_its_last_text_would_stand_alone(project, review):
    project.write("app.py", "def chat(messages):\n    return 'Yes.'\n")
    steps = [{"user": "Sure?"}, {"checks": [{"contains": "Yes"}]}]
    project.suite(python="app.py:chat", cases=[{"vars": {"input": "Well?"}, "steps": steps}])
    project.run()
    web = review().load()
    answer = web.label(web.upcoming()[0], "fail")
    with pytest.raises(Refusal, match="earlier turns"):
        web.post("add_reject", id=answer["id"])


@pytest.mark.parametrize(
    "rejects",
    [
        "",
        "rejects: []  # none\n",
        "rejects: [{output: rude}]\n",
        "rejects:\n- output: rude # old\n",
    ],
)
def test_a_failed_answer_becomes_a_reject_that_the_checks_must_refuse(project, server, review, rejects):
    text = "{{ 7 * 7 }}: yes\n# no comment"
    suite = "# Ours\noutput: '{{ reply }}'\n" + rejects
    suite += "cases: cases.json\nchecks:\n  - not_contains: rude  # why\n"
    project.write("stillgood.yaml", suite)
    project.write("cases.json", [{"id": "a", "reply": text}])
    assert project.run().code == 0
    web = review().load()
    (answer,) = web.upcoming()
    with pytest.raises(Refusal, match="labelled fail"):
        web.post("add_reject", id=answer["id"])
    web.label(answer, "fail", note="Too short")
    for _ in range(2):
        web.post("add_reject", id=answer["id"])
    written = project.read("stillgood.yaml")
    letters = iter(written)
    assert all(letter in letters for letter in suite) and written.count("7 * 7") == 1
    result = project.run()
    assert result.code == 1 and '"{{ 7 * 7 }}: yes # no comment"' in " ".join(result.text.split())


def test_calibrate_says_where_labels_come_from(project, server):
    judged_suite(project, server, ANSWERS)
    result = project.cli("calibrate")
    assert result.code == 2 and "review --web" in result.text
    project.write("my.labels.jsonl", '{"output": "rude", "label": "fail"}\n')
    assert calibrated(project, "my.labels.jsonl")[0][0]["items"] == 1


def test_the_judges_of_single_cases_are_measured_together(project, server, review):
    judged_suite(project, server, ANSWERS)
    cases = [
        {"id": name, "vars": {"reply": text}, "checks": [{"judge": f"It answers {name}."}]}
        for name, text in ANSWERS.items()
    ]
    project.write("cases.yaml", cases)
    project.run()
    web = review().load()
    for answer in web.upcoming():
        web.label(answer, "pass")
    here = {judge["name"]: judge["figures"][0][3] for judge in web.post("agreement")["judges"]}
    assert here == {"judge": "3 of 5", "cases.judge": "3 of 5"}
    assert {each["name"]: each["agreement"]["count"] for each in calibrated(project)[0]} == dict.fromkeys(
        here, 3
    )


@pytest.mark.parametrize(
    ("grades", "blind"),
    [
        (["pass", "fail"], "pass"),
        (["pass", "pass"], None),
        (["skip", "fail"], None),
        (["pass", "fail", "fail"], "pass"),
    ],
)
def test_a_label_that_is_undone_and_given_anew_is_known_to_have_changed(
    project, server, review, grades, blind
):
    judged_suite(project, server, {"a": "A rude reply."})
    web = review().load()
    for grade in grades[:-1]:
        web.label(web.label(web.upcoming()[0], grade), None)
    web.kill()
    web = review().load()
    web.label(web.upcoming()[0], grades[-1])
    assert saved_labels(project)["a"].get("blind") == blind
    assert ("Changed once the verdict was shown" in str(web.post("agreement")["notes"])) == bool(blind)


def label_against_a_judge(project, web, name, *paths):
    """Passes both answers, of which the judge failed the rude one."""
    upcoming = web.upcoming()
    assert "scolds" not in json.dumps(upcoming)
    shown = [verdict for answer in upcoming for verdict in web.label(answer, "pass")["verdicts"]]
    assert {(each["name"], each["isJudge"]) for each in shown} == {(name, True)}
    assert {each["reason"] for each in shown if each["outcome"] == "fail"} == {"It scolds."}
    (judge,) = web.post("agreement")["judges"]
    assert (judge["name"], judge["figures"][0][3], judge["disagreeing"]) == (name, "1 of 2", 1)
    result = project.cli("calibrate", *paths)
    assert name in result.text and "1 of 2" in result.text, result.text


def rule(request):
    passes = "rude" not in request.prompt
    verdict = {"pass": passes} if b"score" in request.raw else {"verdict": "pass" if passes else "fail"}
    return json.dumps({"reason": "Fine." if passes else "It scolds."} | verdict)


@pytest.mark.parametrize("name", ["steps.judge", "first.tone"])
def test_a_judge_on_a_step_is_measured_once_for_each_label(project, server, review, name):
    server.script, judge = rule, {"judge": "It is polite."}
    project.write(
        "app.py", "def talk(messages): return messages[-1]['content']\ndef echo(input): return input"
    )
    cases = [{"vars": {"input": text}} for text in ("kind", "rude")]
    if name == "steps.judge":
        steps = [{"checks": [judge], "user": "thanks"}, {"checks": [judge]}]
        keys = {"python": "app.py:talk", "cases": [case | {"steps": steps} for case in cases]}
    else:
        first = {"name": "first", "python": "app.py:echo", "checks": [judge | {"name": "tone"}]}
        keys = {"chain": [first, {"name": "last", "python": "app.py:echo"}], "cases": cases}
    project.suite(**keys, judge_model=server.model)
    assert project.run().code == 1
    label_against_a_judge(project, review().load(), name)


def test_a_promptfoo_rubric_is_measured(project, server, review):
    server.script = rule
    judge = {"id": "openai:chat:judge", "config": {"apiBaseUrl": f"{server.url}/v1", "apiKey": "made-up-key"}}
    config = {
        "prompts": ["{{ input }}"],
        "providers": ["echo"],
        "defaultTest": {"assert": [{"type": "llm-rubric", "value": "It is polite.", "provider": judge}]},
        "tests": [{"vars": {"input": text}} for text in ("kind", "rude")],
    }
    file = project.write("promptfooconfig.yaml", config)
    assert project.run(file).code == 1
    label_against_a_judge(project, review(file).load(), "cases.llm-rubric", file)


def test_a_reject_outlasts_a_correction_to_a_case_that_has_no_id(project, review):
    project.write("cases.csv", "number,reply,expected\n7,bug,billing\n")
    project.suite(output="{{ reply }}", cases="cases.csv", checks=[{"equals": "{{ expected }}"}])
    project.run()
    web = review().load()
    answer = web.label(web.upcoming()[0], "fail")
    web.post("add_reject", id=answer["id"])
    assert web.post("answer", id=answer["id"])["isReject"]
    web.post("correct", case=0, text="bug", version=web.post("expected", case=0)["version"])
    assert project.run().code == 0


def test_a_promptfoo_config_is_said_to_have_no_expected_and_no_rejects(project, review):
    write_config(project, tests=[saying("yes", has("yes"))])
    project.run()
    web = review().load()
    with pytest.raises(Refusal, match="promptfoo config has no `expected`"):
        web.post("expected", case=0)
    answer = web.label(web.upcoming()[0], "fail")
    with pytest.raises(Refusal, match="promptfoo config has no `rejects`"):
        web.post("add_reject", id=answer["id"])
