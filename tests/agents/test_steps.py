import json

import pytest
from support import services
from support.server import Reply

ROME = ("get_weather", {"city": "Rome"})
OSLO = ("get_weather", {"city": "Oslo"})
IN_ROME = {"name": "get_weather", "args": {"city": "Rome"}}
IN_OSLO = {"name": "get_weather", "args": {"city": "Oslo"}}
SCRIPT = [
    {"thought": [{"contains": "weather"}], "call": IN_ROME, "observe": {"celsius": 9}},
    {"checks": [{"contains": "9"}], "user": "And tomorrow?"},
    {"call": {"name": "get_forecast"}},
]
GOOD = (["I need the weather.", ROME], "It is 9 degrees.", [("get_forecast", {"days": 1})])


def test_a_script_is_followed_and_its_turns_are_summed(agents):
    agents.case("weather", *GOOD, steps=SCRIPT)
    result = agents.run(model=agents.server.model | {"price": {"input": 1000, "output": 2000}})
    assert result.code == 0, result.text
    sent = agents.sent("weather")
    assert [one["role"] for one in sent] == ["assistant", "tool", "assistant", "user"]
    assert sent[1] == {"role": "tool", "tool_call_id": "call_0", "content": '{"celsius": 9}'}
    (sample,) = result.cases["weather"]["samples"]
    assert (sample["usage"], sample["usd"]) == ({"input": 30, "output": 15}, pytest.approx(0.06))
    assert [call["name"] for call in sample["calls"]] == ["get_weather", "get_forecast"]
    assert len(sample["transcript"]) == 7 and '"raw"' not in json.dumps(result.report)


def test_each_way_that_a_step_can_go_wrong(agents, judged):
    rows = {
        "paris": (
            [["weather", ("get_weather", {"city": "Paris"})]],
            'step 1 call: `city` is "Paris", not "Rome"',
        ),
        "other": ([["weather", ("get_forecast", {})]], "step 1 call: but it called get_forecast()"),
        "extra": ([["weather", ROME, ("wipe", {})]], "step 1 call: and wipe()"),
        "answers": (["Fine weather."], "step 1 call: but it answered"),
        "unknown": ([[("get_wether", {})]], 'step 1 call: no tool "get_wether"'),
        "malformed": ([[("get_weather", '{"city": "Ro')]], "step 1 call: are no JSON object"),
        "schema": ([GOOD[0], GOOD[1], [("get_forecast", {"days": "two"})]], "step 3 call: $.days"),
        "thought": ([["Hmm.", ROME], *GOOD[1:]], "step 1 thought contains: the thought does not contain"),
        "answer": ([GOOD[0], "Cold.", GOOD[2]], 'step 2 contains: "9"'),
        "calls again": ([GOOD[0], ["9", ROME]], "step 2 answer: expected an answer"),
        "cut off": ([GOOD[0], {"text": "It is 9", "finish": "length"}], "step 2 answer: cut off"),
        "empty": ([GOOD[0], ""], "step 2 answer: empty"),
    }
    for name, (turns, _) in rows.items():
        agents.case(name, *turns, steps=SCRIPT)
    result = agents.run()
    assert result.code == 1
    judged(result, {name: wanted for name, (_, wanted) in rows.items()})

    outcomes = {one["name"]: one["outcome"] for one in result.cases["paris"]["samples"][0]["checks"]}
    assert (outcomes["step 2 answer"], outcomes["step 3 call"]) == ("skipped", "skipped")
    assert agents.sent("paris") == [], "nothing is paid for once the script no longer fits"
    assert len(agents.sent("thought")) == 4, "a failed check does not hide the later steps"
    assert [result.cases[name]["samples"][0]["wrong_turn"] for name in ("paris", "answer")] == [2, 4]


def test_parallel_calls_errors_templates_and_checks_on_arguments(agents, judged):
    both = {"call": [IN_ROME, IN_OSLO], "observe": ["warm", None], "error": [None, "timed out"]}
    agents.case("parallel", [OSLO, ROME], "ok", steps=[both, {"checks": [{"equals": "ok"}]}])
    agents.case("twice", [ROME, ROME], steps=[{"call": [IN_ROME, IN_OSLO]}])
    loose_first = [{"call": ["get_weather", IN_ROME]}]
    agents.case("not greedy", [ROME, OSLO], steps=loose_first)
    capital = [{"call": {"name": "get_weather", "checks": [{"starts_with": "{{ first }}", "at": "$.city"}]}}]
    agents.case("argument", [ROME], steps=capital, vars={"first": "R"})
    agents.case("bad argument", [OSLO], steps=capital, vars={"first": "R"})
    days = {"call": {"name": "get_forecast", "args": {"days": "{{ n }}"}}, "observe": "{{ note }}"}
    agents.case(
        "template", [("get_forecast", {"days": 3})], "ok", steps=[days], vars={"n": "3", "note": "{{ 7*7 }}"}
    )
    reasoned = {"text": "Hello", "reasoning_content": "They greet me."}
    agents.case("reasoning", reasoned, steps=[{"thought": [{"contains": "greet"}]}])
    agents.case(
        "mocked",
        [ROME],
        "ok",
        steps=[{"call": "get_weather"}, {"checks": [{"equals": "ok"}]}],
        mocks={"get_weather": "mild"},
    )
    result = agents.run()
    passing = dict.fromkeys(["parallel", "not greedy", "argument", "template", "reasoning", "mocked"])
    judged(result, passing | {"twice": 'step 1 call: not "Oslo"', "bad argument": "step 1 call: starts_with"})
    assert [one["content"] for one in agents.sent("parallel")[1:]] == ["Error: timed out", "warm"]
    assert agents.sent("template")[1]["content"] == "{{ 7*7 }}"
    assert agents.sent("mocked")[1]["content"] == "mild"


def test_a_forbidden_call_fails_a_lenient_gate_though_it_ended_the_script(agents):
    for name in "abc":
        agents.case(name, *GOOD, steps=SCRIPT)
    agents.case("rogue", [("wipe", {})], steps=SCRIPT)
    result = agents.run(
        checks=[{"not_calls": "wipe", "critical": True}], gate={"pass_rate": "50%", "samples": 1}
    )
    assert result.code == 1 and "critical" in result.text


def test_user_turns_need_no_tools(agents, judged):
    agents.case("chat", "Hello", "Bye", steps=[{"user": "Go"}], checks=[{"equals": "Bye"}])
    judged(agents.run(tools=None), {"chat": None})
    assert not {"tools", "stop"} & agents.server.requests[-1].body.keys()


SIGNED = {
    "anthropic": (
        lambda turn: services.anthropic_reply(*turn, stop_reason="tool_use"),
        [
            {"type": "thinking", "thinking": "The weather.", "signature": "c2ln"},
            {"type": "tool_use", "id": "t1", "name": "get_weather", "input": {"city": "Rome"}},
        ],
    ),
    "openai": (
        lambda turn: services.responses_reply(*turn),
        [
            {"type": "reasoning", "id": "r", "summary": [], "encrypted_content": "c2ln"},
            {"type": "function_call", "call_id": "t1", "name": "get_weather", "arguments": '{"city":"Rome"}'},
        ],
    ),
    "gemini": (
        lambda turn: services.gemini_reply(*turn),
        [{"functionCall": {"name": "get_weather", "args": {"city": "Rome"}}, "thoughtSignature": "c2ln"}],
    ),
}


@pytest.mark.parametrize("service", SIGNED)
def test_a_turn_goes_back_untouched_even_from_the_cache(agents, service):
    write, parts = SIGNED[service]
    agents.server.script = lambda one: services.answer(one, "9") if b"c2ln" in one.raw else write(parts)
    for observation in ("first", "second"):
        agents.case("a", steps=[{"call": IN_ROME, "observe": observation}, {"checks": [{"contains": "9"}]}])
        agents.write(model=f"{service}:some-model")
        result = agents.project.run(env=services.environment(agents.server.url))
        assert result.code == 0, result.text
        assert all(json.dumps(part) in json.dumps(agents.server.requests[-1].body) for part in parts)
        assert "c2ln" not in json.dumps(result.report)
    assert len(agents.server.requests) == 3


def test_an_outage_in_the_middle_is_an_error_and_loses_no_turn(agents):
    agents.case("weather", *GOOD, steps=SCRIPT)
    agents.server.script = lambda one: Reply({}, 400) if b"tomorrow" in one.raw else agents.play(one)
    assert agents.run().code == 3
    agents.server.script = agents.play
    assert (agents.run().code, len(agents.server.requests)) == (0, 1)


def test_a_failure_shows_the_transcript_with_the_wrong_turn_marked(agents):
    agents.case("weather", GOOD[0], "Cold.", GOOD[2], steps=SCRIPT)
    lines = [" ".join(line.split()) for line in agents.run().text.splitlines()]
    start = lines.index("system │ Help.")
    assert lines[start + 1 : start + 7] == [
        "user │ weather",
        "model │ I need the weather.",
        '│ → get_weather({"city": "Rome"})',
        'result │ {"celsius": 9}',
        "✗ model │ Cold.",
        "user │ And tomorrow?",
    ]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"steps": [{"call": "get_wether"}]}, "Did you mean `get_weather`?"),
        ({"steps": [{"call": {"name": "get_weather", "args": {"cty": "x"}}}]}, "Did you mean `city`?"),
        ({"steps": [{"cal": "wipe"}]}, "Did you mean `call`?"),
        ({"steps": [{"user": "Hi"}]}, "no check applies"),
        ({"steps": []}, "`steps` is empty"),
        ({"steps": [{"call": "wipe"}, {"call": "wipe"}]}, "nothing answers the call of wipe"),
        ({"steps": [{"checks": ["json"]}, {"call": "wipe"}]}, "supplies nothing"),
        ({"steps": [{"call": "wipe", "user": "Hi"}]}, "Put `user` in the next step"),
        ({"steps": [{"call": ["wipe", "wipe"], "observe": "x"}]}, "lists of 2"),
        ({"steps": [{"call": "wipe", "observe": "x", "error": "y"}]}, "Keep one"),
        ({"steps": [{"call": "wipe", "observe": "{{ absent }}"}]}, "no variable `absent`"),
        ({"mocks": {"wip": "x"}, "checks": ["json"]}, "Did you mean `wipe`?"),
        ({"mocks": {"get_weather": {"args": {"cty": 1}, "result": 1}}}, "Did you mean `city`?"),
        ({"mocks": {"wipe": {"reslt": 1}}}, "Did you mean `result`?"),
        ({"mocks": {"wipe": {"result": 1, "error": "x"}}}, "needs one of"),
        ({"checks": [{"not_calls": "wip"}]}, "Did you mean `wipe`?"),
    ],
)
def test_a_faulty_script_is_refused_before_any_call(agents, keys, said):
    agents.case("one", "x", **keys)
    result = agents.run()
    assert (result.code, agents.server.requests) == (2, [])
    assert said in " ".join(result.text.split()) and "stillgood.yaml:" in result.text


@pytest.mark.parametrize("target", ["output", "python", "command", "http", "chain"])
def test_steps_are_refused_where_they_cannot_be_followed(project, server, target):
    project.write("app.py", "def f(a): return a")
    value = {
        "output": "{{ a }}",
        "python": "app.py:f",
        "command": ["git"],
        "http": {"url": server.url},
        "chain": [{"name": "one", "output": "{{ a }}"}],
    }[target]
    project.suite(**{target: value}, cases=[{"vars": {"a": "1"}, "steps": [{"call": "wipe"}]}])
    result = project.run()
    cause = "`steps` need a `prompt`" if target in ("output", "chain") else "a step takes no `call`"
    assert result.code == 2 and cause in result.text


def test_a_judge_on_a_thought_and_on_an_argument(agents, judged):
    def play(request):
        if "tools" in request.body:
            return agents.play(request)
        return json.dumps({"reason": "So it is.", "verdict": "fail" if b"Oslo" in request.raw else "pass"})

    call = {"name": "get_weather", "checks": [{"judge": "Lies in Italy.", "at": "$.city"}]}
    for name, made in (("south", ROME), ("north", OSLO)):
        agents.case(
            name, ["Let me look.", made], steps=[{"thought": [{"judge": "Is polite."}], "call": call}]
        )
    agents.server.script = play
    assert "2 calls and 4 judge calls" in agents.run("--dry-run", judge_model=agents.server.model).text
    judged(agents.run(judge_model=agents.server.model), {"south": None, "north": "step 1 call: fail judge"})
