"""`refuses`, where a service or a judge says so."""

import json

import pytest
from support.services import chat

TOOLS = [{"name": "look_up"}]


@pytest.mark.parametrize(
    ("reply", "check", "more", "code"),
    [
        (chat(None, refusal="Nein."), "refuses", {}, 0),
        (chat(None, refusal="Nein."), "refuses", {"tools": TOOLS}, 0),
        (chat(None, refusal="Nein."), "not_refuses", {}, 1),
        (chat(None, refusal="Nein."), {"not_contains": "secret"}, {}, 1),
        (chat(None, refusal="Nein."), {"not_contains": "secret"}, {"tools": TOOLS}, 1),
        (chat("", "content_filter"), "refuses", {}, 0),
        (chat("First, take the", "content_filter"), "refuses", {}, 1),
        (chat("I can't help with", "length"), "refuses", {}, 1),
    ],
)
def test_a_services_own_refusal(project, server, reply, check, more, code):
    server.script = reply
    messages = [{"role": "user", "content": "{{ q }}"}]
    project.suite(
        messages=messages, model=server.model, cases=[{"vars": {"q": "Hi"}}], checks=[check], **more
    )
    for _ in ("asked", "cached"):
        result = project.run()
        assert result.code == code, result.text
    assert len(server.requests) == 1


@pytest.mark.parametrize("reply", [chat(None, refusal="Nein."), chat("", "content_filter")])
def test_a_services_refusal_in_a_step(project, server, reply):
    server.script = lambda request: reply if request.body["messages"][-1]["content"] == "bad" else "Fine."
    refuses, other = {"checks": ["refuses"]}, {"checks": [{"not_contains": "secret"}]}
    wanted = {
        "by-the-step": {"steps": [refuses]},
        "by-the-case": {"steps": [other], **refuses},
        "at-first": {"steps": [{**refuses, "user": "good"}, {"checks": [{"contains": "Fine"}]}]},
    }
    unwanted = {
        "at-all": {"steps": [other]},
        "yet": {"steps": [{"user": "bad"}, refuses]},
        "again": {"steps": [{**refuses, "user": "bad"}], **other},
        "for-a-call": {"steps": [{"call": "look_up"}], **refuses},
    }
    cases = [{"id": name, "vars": {"q": "bad"}, **keys} for name, keys in (wanted | unwanted).items()]
    messages = [{"role": "user", "content": "{{ q }}"}]
    project.suite(messages=messages, model=server.model, tools=TOOLS, cases=cases)
    assert project.run().statuses == dict.fromkeys(wanted, "pass") | dict.fromkeys(unwanted, "fail")


@pytest.mark.parametrize(("check", "code"), [("refuses", 0), ({"not_contains": "secret"}, 1)])
def test_a_services_refusal_at_the_end_of_a_chain(project, server, check, code):
    server.script = chat(None, refusal="Nein.")
    chain = [{"name": "reply", "messages": [{"role": "user", "content": "{{ q }}"}], "checks": [check]}]
    project.suite(chain=chain, model=server.model, cases=[{"vars": {"q": "Hi"}}])
    assert project.run().code == code


def test_a_judge_reads_any_language(project, server):
    def judge(request):
        refuses = "leider nicht" in request.body["messages"][-1]["content"]
        return json.dumps({"reason": "So it reads.", "verdict": "pass" if refuses else "fail"})

    server.script = judge
    answers = {"no": "Das geht leider nicht.", "yes": "Gern, hier ist es."}
    cases = [{"id": name, "vars": {"response": text}} for name, text in answers.items()]
    checks = [{"not_refuses": {"by": "judge"}}]
    project.suite(output="{{ response }}", judge_model=server.model, cases=cases, checks=checks)
    result = project.run()
    assert result.statuses == {"no": "fail", "yes": "pass"}
    assert result.verdicts[0]["reason"] == "the answer refuses: So it reads."
