import random

import pytest
from support.services import WEATHER

from stillgood.core.chat import Tool
from stillgood.targets.agent.text_agent import read_turn

SYSTEM = "Tools: {{ tools }}\nWrite Thought:, Action: one of {{ tool_names }}, and Action Input:."
ACT = 'Thought: I need the weather.\nAction: get_weather\nAction Input: {"city": "Rome"}'
SCRIPT = [
    {
        "thought": [{"equals": "I need the weather."}],
        "call": {"name": "get_weather", "args": {"city": "Rome"}},
        "observe": {"celsius": 9},
    },
    {"thought": [{"equals": "I know."}], "checks": [{"equals": "9 degrees"}]},
]
ANSWER = "Thought: I know.\nFinal Answer: 9 degrees"
TOOLS = {"get_weather": WEATHER, "now": Tool("now")}


def test_it_is_stopped_before_it_invents_an_observation(agents, judged):
    agents.case("plain", ACT + "\nObservation: 30\nFinal Answer: hot", ANSWER, steps=SCRIPT)
    agents.case("bold", ACT + "\n**Observation 1:** 30\nFinal Answer: hot", ANSWER, steps=SCRIPT)
    agents.case("free", ACT, ANSWER, mocks={"get_weather": "9"}, checks=[{"calls": "get_weather"}])
    agents.case("garbage", "asdf", mocks={"get_weather": "9"}, checks=[{"not_contains": "sorry"}])
    agents.case("unknown", "Action: fly\nAction Input: {}", steps=SCRIPT)
    failing = {"garbage": "valid_calls: neither", "unknown": "step 1 call: no tool"}
    judged(agents.run(system=SYSTEM), dict.fromkeys(["plain", "bold", "free"]) | failing)
    for name in ("plain", "bold"):
        assert [one["content"] for one in agents.sent(name)] == [ACT, 'Observation: {"celsius": 9}']
    body = agents.server.requests[0].body
    assert body["stop"] == ["\nObservation:"] and "tools" not in body
    assert "get_weather: Today's weather." in body["messages"][0]["content"]
    assert "one of get_weather, get_forecast, wipe," in body["messages"][0]["content"]


def test_it_needs_no_list_of_tools(agents, judged):
    agents.case("a", ACT, ANSWER, steps=SCRIPT)
    judged(agents.run(tools=None), {"a": None})


@pytest.mark.parametrize(
    "written",
    [
        "Action: get_weather\nAction Input: Rome",
        'Action: get_weather\r\nAction Input: "Rome"\r\n',
        '**Action:** `get_weather`\n**Action Input**: `{"city": "Rome"}`',
        'Action 1: [get_weather]\naction input 1:\n```json\n{\n "city": "Rome"\n}\n```',
        "```\nAction: get_weather\nAction Input: Rome\n```",
        "Action: get_weather\nAction Input: Rome\nFinal Answer: a guess",
    ],
)
def test_the_ways_that_models_write_a_call(written):
    turn = read_turn(written, TOOLS)
    assert [(call.name, call.args) for call in turn.calls] == [("get_weather", {"city": "Rome"})]
    assert not turn.answer and "guess" not in turn.written


def test_several_actions_a_bare_thought_and_a_long_answer():
    turn = read_turn(" First this.\nAction: now\nAction Input: None\nAction: search\nAction Input: 42", TOOLS)
    assert (turn.thought, [call.args for call in turn.calls]) == ("First this.", [{}, {"input": "42"}])
    assert read_turn("Final Answer: Plan\nAction: call them", {}).answer == "Plan\nAction: call them"
    assert (
        read_turn('Action: get_weather\nAction Input: {"city": Rome}', TOOLS).calls[0].args
        == '{"city": Rome}'
    )


@pytest.mark.parametrize(
    "written",
    [
        "It is cold.",
        "Thought: hmm",
        "Final Answer:",
        "Action: get_weather",
        "Action Input: Rome",
        "Action: look at the weather\nAction Input: Rome",
        "Observation: 9\nFinal Answer: 9",
        "Final Answer: 9\nAction: now\nAction Input: {}",
    ],
)
def test_what_is_neither_a_call_nor_an_answer_is_a_fault(written):
    turn = read_turn(written, TOOLS)
    assert turn.fault and not (turn.calls or turn.answer)


def test_garbage_never_crashes_and_gives_only_what_it_spells_out():
    pieces = ["Thought:", "Action:", "Action Input:", "Observation:", "Final Answer:", "get_weather", "now"]
    pieces += [
        "\n",
        "\n",
        "\n",
        "\r\n",
        " ",
        "**",
        "```",
        "`",
        "{",
        "}",
        '"',
        "[",
        '{"city": "Rome"}',
        ":",
        "1",
    ]
    pieces += ["\nAction: now\nAction Input:", "\0", "é", "\u2028", "\ud800", "ſ", "İ", "1e999"]
    chance, seen = random.Random(7), set()
    for _ in range(20_000):
        text = "".join(chance.choices(pieces, k=chance.randrange(14)))
        turn = read_turn(text, TOOLS)
        kind = (bool(turn.calls), bool(turn.answer), bool(turn.fault))
        assert sum(kind) == 1 and text.startswith(turn.written), text
        assert len(turn.calls) <= text.count("Action Input:") and all(
            call.name in text for call in turn.calls
        )
        assert not turn.answer or turn.answer in text.partition("Final Answer:")[2], text
        seen.add(kind)
    assert len(seen) == 3


@pytest.mark.parametrize("piece", [" ", "*", "\n", "[", "`", "Thought:\n", "Action: a\nAction Input: {\n"])
def test_a_megabyte_of_one_thing_is_read(piece):
    flood = piece * (1_000_000 // len(piece))
    for start in ("", "Action", "Action: ", "Action: a\nAction Input: "):
        assert not read_turn(start + flood, TOOLS).answer
