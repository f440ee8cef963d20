"""The model calls of a program in another process."""

import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.server import Reply
from support.tapped import application, numbered, samples_of, spent

from stillgood.calls.tap.relay import Relay

PROGRAM = """
    import sys, urllib.error
    URL = os.environ["OPENAI_BASE_URL"]
    try:
        assert json.load(urllib.request.urlopen(URL + "/models?page=2")) == {"data": []}
        print(ask(json.load(sys.stdin)["q"], path="/chat/completions"))
    except urllib.error.HTTPError:
        print("good enough")
    with open("addresses", "a") as file:
        print(URL, file=file)
"""


@pytest.fixture
def env(project, server):
    text = numbered()
    server.script = lambda request: text(request) if request.method == "POST" else Reply({"data": []})
    application(project, server, PROGRAM, command=[sys.executable, "-S", "app.py"])
    return {"OPENAI_BASE_URL": f"{server.url}/v1"}


def posts(server):
    return [request for request in server.requests if request.method == "POST"]


def test_a_program_s_calls_go_where_it_sent_them_and_are_replayed(project, server, env):
    first, again = project.run(env=env), project.run(env=env)
    assert (first.code, spent(first), spent(again)) == (0, (2, 0), (0, 2)), first.text
    assert {request.path for request in server.requests} == {"/v1/models?page=2", "/v1/chat/completions"}
    assert {request.headers["authorization"] for request in posts(server)} == {
        "Bearer key-of-the-application"
    }
    assert [sample["model_calls"][0]["messages"][-1]["content"] for sample in samples_of(again)] == [
        "question 0",
        "question 1",
    ]
    assert len(set(project.read("addresses").split())) == 4


def test_a_program_s_model_is_swapped_and_its_hidden_failure_shows(project, server, env):
    assert project.run("--model", "openai:other", env=env).code == 0
    assert [request.body["model"] for request in posts(server)] == ["other"] * 2
    server.script = lambda request: Reply({"data": []}, 500 if request.method == "POST" else 200)
    assert set(project.run(env=env).statuses.values()) == {"error"}


def test_a_made_up_path_leads_nowhere(project, server, env):
    guess = 'URL = URL.replace(URL.split("/")[3], "guess")\n    try:'
    application(project, server, PROGRAM.replace("try:", guess), command=[sys.executable, "-S", "app.py"])
    assert samples_of(project.run(env=env))[0]["output"] == "good enough" and server.requests == []


def routes(variables, folder):
    relay = Relay(SimpleNamespace(), "http://relay")
    relayed = [name for name, value in relay.environment(variables, folder).items() if "relay" in value]
    return {name: relay.upstream(f"{name}/messages", {}) for name in relayed}


def test_each_address_leads_on_to_where_it_led(tmp_path: Path):
    usual = routes({}, tmp_path)
    assert usual["OPENAI_API_BASE"] == "https://api.openai.com/v1/messages"
    assert usual["ANTHROPIC_BASE_URL"] == "https://api.anthropic.com/v1/messages"
    own = routes({"OPENAI_API_BASE": "http://mine/v1/", "OLLAMA_HOST": "box"}, tmp_path)
    assert own["OPENAI_API_BASE"] == "http://mine/v1/messages" and "OPENAI_BASE_URL" not in own
    assert own["OLLAMA_HOST"] == "http://box:11434/messages"
    (tmp_path / ".env.local").write_text("export OPENAI_BASE_URL=http://private")
    assert "OPENAI_BASE_URL" not in routes({}, tmp_path)


def test_a_prompt_that_is_blocked_fails_though_the_program_hides_it(project, server, env):
    blocked = Reply({"error": {"code": "bio_policy"}}, 400)
    server.script = lambda request: blocked if request.method == "POST" else Reply({"data": []})
    first, again = project.run(env=env), project.run(env=env)
    assert (first.code, again.code, spent(again)) == (1, 1, (0, 2)), first.text
