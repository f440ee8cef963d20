import asyncio

import pytest

from stillgood import Conversation

ROME = ("get_weather", {"city": "Rome"})


@pytest.fixture
def start(agents, monkeypatch):
    monkeypatch.chdir(agents.project.path)

    def conversation(*turns, system="Help.", **options):
        agents.plays["Hi"] = turns
        return Conversation(agents.server.model, system=system, tools=agents.tools, **options)

    return conversation


def test_stepping_through_with_plain_asserts(start, agents):
    for _ in range(2):
        chat = start(["The weather.", ROME], "9 degrees", [ROME, ("wipe", {})], "Sorry")
        turn = chat.say("Hi")
        assert (turn.thought, turn.call.name, turn.call.args) == ("The weather.", *ROME)
        assert chat.observe({"celsius": 9}).text == "9 degrees"
        assert len(chat.say("Again").calls) == 2
        assert chat.observe("9", PermissionError("denied")).text == "Sorry"
    assert [one["content"] for one in agents.sent("Hi")[-2:]] == ["9", "Error: denied"]
    assert (len(chat.calls), len(chat.transcript)) == (3, 10)
    assert len(agents.server.requests) == 4, "the second time, the cache answers"


def test_a_text_agent_inside_async_code(start):
    async def test():
        chat = start(
            "Action: get_weather\nAction Input: Rome\nObservation: 30", "Final Answer: 9", calling="text"
        )
        return chat.say("Hi").call.args, chat.observe(9).text

    assert asyncio.run(test()) == ({"city": "Rome"}, "9")


@pytest.mark.parametrize(
    ("turn", "said"),
    [
        ([("fly", {})], "no tool"),
        ([("get_weather", {"city": 1})], "schema"),
        ({"text": "It is", "finish": "length"}, "cut off"),
        ("", "empty"),
        ("Hello", "expected one tool call, but got the answer 'Hello'"),
    ],
)
def test_a_bad_turn_fails_the_test(start, turn, said):
    with pytest.raises(AssertionError, match=said):
        _ = start(turn).say("Hi").call


def test_the_wrong_kind_of_reply_fails_the_test(start):
    chat = start([ROME], "Done")
    chat.say("Hi")
    with pytest.raises(AssertionError, match="waits for `observe`"):
        chat.say("Hello?")
    chat.observe("9")
    with pytest.raises(AssertionError, match="calls waiting are"):
        chat.observe("9")
