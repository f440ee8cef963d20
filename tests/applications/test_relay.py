"""The model calls of a program in another process."""

import sys
from pathlib import Path

import pytest
from support.server import Reply
from support.tapped import application, numbered, samples_of, spent

from stillgood.calls.tap.relay import upstream
from stillgood.targets.app.programs.fallbacks import Environments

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


def routes(variables, folder, command=("app",)):
    given = Environments(folder).relayed(command, folder, variables, "relay")
    places = {name: value.removeprefix("relay/") for name, value in given.items() if "relay" in value}
    return {name: upstream(f"{place.rstrip('/')}/messages") for name, place in places.items()}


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


@pytest.mark.parametrize(
    ("command", "file", "code"),
    [
        ("python app.py", "app.py", 'os.environ.setdefault("OPENAI_API_BASE", GATEWAY)'),
        ("python app.py", "app.py", 'os.environ["OPENAI_BASE_URL"] = GATEWAY'),
        ("python app.py", "app.py", 'try: url = os.environ["OPENAI_BASE_URL"]\nexcept KeyError: url = OURS'),
        ("python app.py", "settings.py", 'class Settings(Base):\n    openai_base_url: str = "http://ours"'),
        ("python app.py", "conf/app.yaml", "url: ${OPENAI_BASE_URL:-http://ours}"),
        ("node app.js", "app.js", 'const url = process.env.OPENAI_BASE_URL ?? "http://ours"'),
        ("go run .", "internal/llm.go", 'url := os.Getenv("OPENAI_BASE_URL")'),
        ("./start", "start", 'curl "${OPENAI_BASE_URL:-http://ours}/chat"'),
        ("sh -c ${OPENAI_BASE_URL:-ours}", "none", ""),
    ],
)
def test_a_variable_that_may_have_a_default_is_left_unset(project, command, file, code):
    project.write("app.py", "import settings")
    project.write(file, code)
    found = routes({}, project.path, command.split())
    assert "ANTHROPIC_BASE_URL" in found and not any("OPENAI" in name for name in found)
    given = routes({"OPENAI_BASE_URL": "http://set"}, project.path, command.split())
    assert given["OPENAI_BASE_URL"] == "http://set/messages"


@pytest.mark.parametrize(
    ("file", "code"),
    [
        ("app.py", 'url = os.environ["OPENAI_BASE_URL"]'),
        ("app.py", 'url = os.getenv("OPENAI_BASE_URL", "https://api.openai.com/v1")'),
        ("app.py", "# The SDK reads OPENAI_BASE_URL."),
        ("another.py", 'url = os.getenv("OPENAI_BASE_URL", "http://theirs")'),
    ],
)
def test_a_mention_that_hides_no_default_changes_nothing(project, file, code):
    project.write("app.py", "")
    project.write(file, code)
    assert "OPENAI_BASE_URL" in routes({}, project.path, ["python", "app.py"])


def test_a_program_with_a_gateway_of_its_own_reaches_it_unless_offline(project, server):
    code = """
        URL = os.environ.get("OPENAI_BASE_URL", URL + "/v1")
        assert "--offline" in os.environ.get("FLAGS", "") or "OPENAI_BASE_URL" not in os.environ
        print(ask("Hi", path="/chat/completions"))
    """
    server.script = numbered()
    application(project, server, code, command=[sys.executable, "-S", "app.py"])
    result = project.run()
    assert (result.code, len(server.requests)) == (0, 2), result.text
    assert any("OPENAI_BASE_URL is not set, and app.py" in note for note in result.report["notes"])
    assert (project.run("--offline", env={"FLAGS": "--offline"}).code, len(server.requests)) == (3, 2)
