"""Prompts that read `_conversation`."""

import pytest
from support.promptfoo import has, saying, write_config
from support.server import Reply, chat

PROMPT = "{% for turn in _conversation %}{{ turn.output }}, {% endfor %}{{ say }}"


def turn(say, conversation):
    return saying(say, has("answer"), description=say, metadata={"conversationId": conversation})


@pytest.fixture
def talk(project, server):
    """No two answers are alike, so a later prompt shows which one it was given."""
    server.script = lambda request: chat(f"answer {request.prompt[-1]}{id(request)}")
    write_config(
        project, server, prompts=[PROMPT], tests=[turn("a", 1), turn("x", 2), turn("b", 1), turn("c", 1)]
    )


@pytest.mark.parametrize("flags", [(), ("--fresh",)])
def test_each_test_is_asked_once_after_the_answers_of_its_own_conversation(project, server, talk, flags):
    assert project.run(*flags).code == 0
    asked = {request.prompt[-1]: request for request in server.requests}
    assert len(server.requests) == 4 and asked["x"].prompt == "x"
    assert asked["c"].prompt == f"answer a{id(asked['a'])}, answer b{id(asked['b'])}, c"


def test_a_test_that_is_selected_alone_keeps_its_earlier_turns(project, server, talk):
    assert project.run("-k", "b").code == 0
    assert [request.prompt[-1] for request in server.requests] == ["a", "b"]


def test_an_earlier_turn_with_no_answer_leaves_the_later_ones_undecided(project, server, talk):
    server.script = lambda request: (
        Reply({"error": "no"}, status=400) if request.prompt == "a" else chat("answer")
    )
    assert project.run("-k", "c").code == 3
    assert {request.prompt for request in server.requests} == {"a"}


def test_an_edited_earlier_turn_is_asked_anew_by_the_later_ones(project, server, talk):
    assert project.cli("accept").code == 0
    write_config(project, server, prompts=[PROMPT], tests=[turn("z", 1), turn("b", 1)])
    server.script = lambda request: chat("answer" if request.prompt == "z" else "no")
    assert project.run("-k", "b").code == 1


def test_an_application_is_not_taken_through_earlier_turns(project, server):
    write_config(project, prompts=[PROMPT], providers=[server.url], tests=[turn("a", 1)])
    result = project.run()
    assert (result.code, server.requests) == (2, []) and "`_conversation`" in result.text
