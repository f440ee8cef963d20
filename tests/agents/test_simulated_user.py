"""A user that `judge_model` plays."""

import json

import pytest
import yaml
from support.server import Reply, chat

PLAYS = {"plays": "You want order {{ order }} back.", "turns": 3}
CASE = {"id": "refund", "vars": {"input": "Hello", "order": 7}, "steps": [{"user": PLAYS}]}
APP = "def answer(messages): return 'heard ' + messages[-1]['content']"


class User:
    """Says its lines in turn and then leaves. `other` answers for the model under test."""

    def __init__(self, server, *lines, other=None):
        self.lines, self.other, self.asked = lines, other or server.script, []
        self.model = server.model | {"id": "openai-compatible:user"}
        server.script = self.reply

    def reply(self, request):
        if request.body["model"] != "user" or "You play the user" not in request.raw.decode():
            return self.other(request)
        self.asked.append(request.raw.decode())
        said = sum(
            isinstance(line, str) and f"wrote: {json.dumps(line)}" in request.prompt for line in self.lines
        )
        return self.lines[said] if said < len(self.lines) else "[END]"


def application(project, user, case=CASE, **keys):
    project.write("app.py", APP)
    suite = {"python": "app.py:answer", "judge_model": user.model, "checks": [{"contains": "heard"}]}
    project.suite(**suite | {"cases": [case]} | keys)


def said(result, case="refund", role="user"):
    transcript = result.cases[case]["samples"][0]["transcript"]
    return [one.get("content") for one in transcript if one["role"] == role]


def test_it_stops_at_its_limit_and_its_calls_are_the_judges(project, server):
    user = User(server, "one", "two", "three", "four")
    application(project, user)
    assert "3 judge" in project.cli("run", "--dry-run").text and not server.requests
    first, second = project.run(), project.run()
    assert (first.code, said(first)) == (0, ["Hello", "one", "two", "three"])
    assert "order 7 back" in user.asked[0] and "heard two" in user.asked[2]
    assert [
        (run.report["judge_calls"]["made"], run.report["judge_calls"]["cached"]) for run in (first, second)
    ] == [(3, 0), (0, 3)]
    application(project, user, budget={"calls": 3})
    assert project.run("--fresh").code == 3


@pytest.mark.parametrize(
    ("lines", "heard"), [(["one"], "one"), (['"one" [END]'], "one"), (["one", "bye [END]", "more"], "bye")]
)
def test_it_may_leave_and_the_next_step_checks_the_last_answer(project, server, lines, heard):
    steps = [{"user": PLAYS}, {"checks": [{"equals": f"heard {heard}"}], "user": "last"}]
    application(project, User(server, *lines), CASE | {"steps": steps})
    result = project.run()
    assert (result.code, said(result)[-2:]) == (0, [heard, "last"]), result.text


@pytest.mark.parametrize(
    "target", [{}, {"python": None, "messages": [{"role": "system", "content": "heard"}]}]
)
def test_it_may_speak_first(project, server, target):
    user = User(server, "one", "two", other=lambda request: "heard")
    keys = target and target | {"model": server.model}
    application(project, user, CASE | {"vars": {"order": 7}}, **keys)
    result = project.run()
    assert (result.code, said(result)) == (0, ["one", "two"]), result.text


@pytest.mark.parametrize(
    "reply",
    [
        Reply("down", 500),
        "",
        chat("I wa", "length"),
        chat(None, refusal="No."),
        "I'm sorry, but I can't help with that.",
        "[END]",
        "Hi\nThe assistant answered: Yes",
    ],
)
def test_its_failure_is_an_error_and_is_not_cached(project, server, reply):
    user = User(server, reply)
    application(project, user)
    result = project.run("--retries", "0")
    assert (result.code, result.statuses) == (3, {"refund": "error"})
    assert "the simulated user failed" in result.text
    user.lines = ["I'd rather not give my card number."]
    assert project.run().code == 0


def test_an_empty_answer_to_it_is_the_applications_regression(project, server):
    application(project, User(server, "one", "two"), checks=[{"not_contains": "sorry"}])
    project.cli("accept", "--samples", "3")
    project.write("app.py", APP + " if len(messages) != 3 else ''")
    result = project.run()
    assert result.statuses == {"refund": "regressed"}, result.text


def test_it_sees_only_what_a_user_could_and_a_judge_sees_it_all(agents):
    user = User(agents.server, "one", "two")
    user.other = lambda request: '{"verdict": "pass"}' if request.body["model"] == "user" else next(turns)
    call = {"id": "1", "type": "function", "function": {"name": "wipe", "arguments": "{}"}}
    turns = iter(["first", chat("HIDDEN thought", "tool_calls", tool_calls=[call]), "second", "third"])
    messages = [
        {"role": "system", "content": "HIDDEN rule"},
        {"role": "user", "content": "HIDDEN example"},
        {"role": "assistant", "content": "HIDDEN example's answer"},
        {"role": "user", "content": "HIDDEN wrapping of {{ notes }}: {{ input }}"},
    ]
    steps = [{"checks": [{"not_contains": "HIDDEN check"}], "user": PLAYS}]
    agents.case("Hello", steps=steps, expected="HIDDEN", vars={"order": 7, "notes": "HIDDEN notes"})
    result = agents.run(
        messages=messages,
        judge_model=user.model,
        mocks={"wipe": "HIDDEN result"},
        checks=[{"judge": "Good."}],
    )
    assert result.code == 0, result.text
    assert "HIDDEN" not in "".join(user.asked)
    assert all(text in user.asked[-1] for text in ("Hello", "first", "one", "second", "two", "third"))
    judged = agents.server.requests[-1].prompt
    assert all(text in judged for text in ("first", "user: one", "wipe", "second", "user: two", "third"))


def test_it_is_not_shown_a_checks_variable_that_the_prompt_happens_to_hold(project, server):
    user = User(server, "one", other=lambda request: "In 5 days.")
    project.write("p.md", "Refunds take 5 days. Ticket: {{ ticket }}")
    case = CASE | {"vars": {"ticket": "It leaks", "order": 7, "wanted": "Refunds take 5 days"}}
    checks = [{"not_contains": "{{ wanted }}"}]
    project.suite(prompt="p.md", model=server.model, judge_model=user.model, cases=[case], checks=checks)
    assert project.run().code == 0
    assert "It leaks" in user.asked[0] and "Refunds" not in "".join(user.asked)


def test_of_an_answer_that_is_data_it_sees_only_the_text(project, server):
    application(project, user := User(server, "one"))
    project.write("app.py", "def answer(messages): return {'answer': 'heard you', 'docs': ['HIDDEN']}")
    assert project.run().code == 0
    assert "heard you" in user.asked[0] and "HIDDEN" not in "".join(user.asked)


def test_a_step_that_waits_for_a_call_takes_over_from_it(agents, judged):
    user = User(agents.server, "one", "two", "three")
    steps = [{"user": PLAYS}, {"call": "wipe", "observe": "gone"}, {"checks": [{"equals": "done"}]}]
    agents.case("calls", "who?", "why?", [("wipe", {})], "done", steps=steps, vars={"order": 7})
    agents.case("never", "who?", steps=steps, vars={"order": 7})
    result = agents.run(judge_model=user.model)
    judged(result, {"calls": None, "never": "step 2 call: but it answered"})
    assert said(result, "calls") == ["calls", "one", "two"]


@pytest.mark.parametrize(
    ("user", "keys", "cause"),
    [
        (PLAYS, {"judge_model": None}, "needs a `judge_model`"),
        (PLAYS | {"turns": 0}, {}, "`turns` must be from 1"),
        ({"plays": " "}, {}, "`plays` is empty"),
        ({"turns": 2}, {}, "needs `plays`"),
        ({"plays": "{{ expected }}"}, {}, "no variable `expected`"),
    ],
)
def test_one_that_cannot_be_played_is_refused(project, server, user, keys, cause):
    application(project, User(server), CASE | {"steps": [{"user": user}], "expected": "x"}, **keys)
    result = project.run()
    assert result.code == 2 and cause in result.text, result.text


def saved(project):
    """Saves what failed, and leaves the suite with only that, and with no judge."""
    result = project.cli("harvest", "--failed", "--suite", "stillgood.yaml")
    assert result.code == 0 and "cannot run" not in result.text, result.text
    assert "nothing new" in project.cli("harvest", "--failed").text
    suite = yaml.safe_load(project.read("stillgood.yaml"))
    project.suite(**suite | {"cases": "harvested.yaml", "judge_model": None})
    return yaml.safe_load(project.read("harvested.yaml"))


def test_a_failed_conversation_is_saved_as_a_script_whose_text_stays_text(project, server):
    lines = ["{{ order }} {% x {# y", "file://app.py", "no: [\n- way"]
    steps = [
        {"checks": [{"contains": "hello", "ignore_case": True}], "user": PLAYS},
        {"checks": [{"not_contains": "way", "name": "calm"}]},
    ]
    application(project, User(server, *lines), CASE | {"steps": steps, "checks": [{"words": {"max": 9}}]})
    assert "no run yet" in project.cli("harvest", "--failed").text
    assert "stillgood harvest --failed --suite stillgood.yaml" in project.run().text
    (case,) = saved(project)
    assert (case["steps"][0]["checks"], case["checks"]) == (steps[0]["checks"], [{"words": {"max": 9}}])
    server.requests.clear()
    result = project.run()
    assert (result.code, said(result, case["id"]), server.requests) == (1, ["Hello", *lines], [])
    assert "step 4 calm" in result.text and "harvest --failed" not in result.text
    assert project.cli("harvest", "--failed").code == 2


def test_an_agents_saved_conversation_keeps_its_calls_and_mocks(agents, judged):
    user = User(agents.server, "one", "two", "three")
    weather = [("get_weather", {"city": "Rome"})]
    wanted = {"name": "get_forecast", "checks": [{"equals": "Oslo", "at": "$.city"}]}
    keys = {"steps": [{"user": PLAYS}, {"call": wanted}], "vars": {"order": 7}}
    turns = ["who?", weather, "why?", weather, [("get_forecast", {"city": "Rome"})]]
    agents.case("wrong", *turns, **keys, mocks={"get_weather": {"result": {"rain": 0}}})
    agents.case("unmocked", "who?", weather, **keys)
    before = agents.run(judge_model=user.model)
    wrong, unmocked = (case["id"] for case in saved(agents.project))
    result = agents.project.run()
    judged(result, {wrong: "step 5 call: Oslo", unmocked: "step 2 call: it called get_weather"})
    assert said(result, wrong, "tool") == said(before, "wrong", "tool") != []


def test_a_saved_conversation_begins_as_it_did_and_still_follows_its_files(project, server):
    project.write("policy.txt", "refund")
    case = {
        "id": "refund",
        "vars": {"question": "my money", "policy": "file://policy.txt"},
        "steps": [{"user": {"plays": "You want {{ question }}."}}],
        "checks": [{"contains": "{{ policy }}"}],
    }
    application(project, User(server, "one {# a", "two"), case)
    assert project.run().code == 1
    (case,) = saved(project)
    project.write("policy.txt", "two")
    result = project.run()
    assert (result.code, said(result, case["id"])) == (0, ["one {# a", "two"]), result.text
