"""What one suite or one run may not pass on to another: variables, modules and stale answers."""

import sys

import pytest
from support.server import Reply

READERS = {
    "when it is called": "import os\ndef answer(): return os.getenv('WORD', 'unset')",
    "at the top": "import os\nWORD = os.getenv('WORD', 'unset')\ndef answer(): return WORD",
    "in a lazy import": "def answer():\n    from settings.words import WORD\n    return WORD",
    "in a program that it starts": (
        "import subprocess\ndef answer(): return subprocess.getoutput('echo ${WORD:-unset}')"
    ),
}


def suite_in(project, name, word, **target):
    project.write(f"{name}/stillgood.yaml", {**target, "cases": [{"id": name}], "checks": [{"equals": word}]})


@pytest.mark.parametrize("reader", READERS)
def test_suites_that_share_code_each_see_only_their_own_dotenv(project, reader):
    project.write("app.py", READERS[reader])
    project.write("settings/words.py", "import os\nWORD = os.getenv('WORD', 'unset')")
    for name, word in (("a", "one"), ("b", "unset"), ("c", "two")):
        suite_in(project, name, word, python="../app.py:answer")
        project.write(f"{name}/.env", f"WORD={word}" if name != "b" else "")
    for command in ("run", "accept", "run"):
        result = project.cli(command)
        assert result.code == 0 and "failures" not in result.text and "known failing" not in result.text, (
            result.text
        )


def test_the_nearest_dotenv_wins_and_the_environment_outranks_all(project):
    project.write(".env", "A=top\nB=top\nC=top")
    project.write("a/.env", "B=own\nC=own\nD=${A}-${B}-${C}")
    suite_in(project, "a", "top-own-real", command=["sh", "-c", "echo $D"])
    suite_in(project, "b", "top-real", command=["sh", "-c", "echo $D$B-$C"])
    assert project.run(env={"C": "real"}).code == 0


@pytest.mark.parametrize("kind", ["http", "prompt", "sdk"])
def test_a_token_goes_only_to_its_own_suites_address(project, server, kind):
    sdk = """
        import openai
        def answer():
            return openai.chat.completions.create(model="m", messages=[]).choices[0].message.content
    """
    model = {
        "id": "openai-compatible:m",
        "base_url": "${env:OPENAI_BASE_URL}",
        "api_key_env": "OPENAI_API_KEY",
    }
    headers = {"Authorization": "Bearer ${env:OPENAI_API_KEY}"}
    targets = {
        "http": {"http": {"url": "${env:OPENAI_BASE_URL}", "headers": headers}},
        "prompt": {"messages": [{"role": "user", "content": "Hi"}], "model": model},
        "sdk": {"python": "app.py:answer"},
    }
    server.script = Reply("ok", headers={"content-type": "text/plain"}) if kind == "http" else "ok"
    for name in "ab":
        project.write(f"{name}/app.py", sdk)
        project.write(f"{name}/.env", f"OPENAI_BASE_URL={server.url}/{name}\nOPENAI_API_KEY=token-of-{name}")
        suite_in(project, name, "ok", **targets[kind])
    assert project.run().code == 0
    sent = {(request.path[1], request.headers["authorization"]) for request in server.requests}
    assert sent == {("a", "Bearer token-of-a"), ("b", "Bearer token-of-b")}


def test_compare_sends_each_token_only_to_its_own_suites_address(project, server):
    model = {"id": "openai-compatible:m", "base_url": "${env:URL}", "api_key_env": "KEY"}
    server.script = "ok"
    for name in "ab":
        project.write(f"{name}/.env", f"URL={server.url}/{name}\nKEY=token-of-{name}")
        suite_in(project, name, "ok", messages=[{"role": "user", "content": "Hi"}], model=model)
    assert project.cli("compare", "--model", "openai-compatible:other").code == 0
    sent = sorted((request.path[1], request.headers["authorization"]) for request in server.requests)
    assert sent == [("a", "Bearer token-of-a")] * 2 + [("b", "Bearer token-of-b")] * 2


USES = {
    "an import of an import": ("from lib.say import WORD as word", "lib/words.py"),
    "a module named at run time": (
        "import importlib\nword = importlib.import_module('lib.' + 'words').WORD",
        "lib/words.py",
    ),
    "a module on PYTHONPATH": ("from far import WORD as word", "elsewhere/far.py"),
    "a prompt's file": ("word = open('system.md').read().split(chr(39))[1]", "system.md"),
}


@pytest.mark.parametrize(
    ("use", "target"),
    [
        *((use, {"python": "app.py:answer"}) for use in USES),
        ("an import of an import", {"python": "app:answer"}),
        ("an import of an import", {"command": [sys.executable, "app.py"]}),
        ("an import of an import", {"command": [sys.executable, "-m", "app"]}),
    ],
)
def test_the_cache_notices_an_edit_to_whatever_the_target_uses(project, use, target):
    code, edited = USES[use]
    body = "".join(f"    {line}\n" for line in code.split("\n"))
    project.write(
        "app.py", f"def answer():\n{body}    return word\nif __name__ == '__main__': print(answer())"
    )
    project.write("lib/say.py", "from .words import WORD")
    project.write(edited, "WORD = 'good'")
    project.suite(**target, cache=True, cases=[{"id": "one"}], checks=[{"equals": "good"}])
    project.cold, env = "PYTHONPATH" in use, {"PYTHONPATH": str(project.path / "elsewhere")}
    assert project.run(env=env).code == 0
    if "run time" not in use:
        project.write("unused.py", "X = 1")
    assert project.run(env=env).report["calls"]["made"] == 0
    project.write(edited, "WORD = 'terrible'")
    assert project.run(env=env).code == 1


@pytest.mark.parametrize("target", [{"python": "app.py:answer"}, {"command": [sys.executable, "app.py"]}])
def test_the_cache_notices_a_new_setting_in_dotenv_but_not_a_new_key(project, target):
    code = "import os\ndef answer(): return os.environ['WORD']\nif __name__ == '__main__': print(answer())"
    project.write("app.py", code)
    project.suite(**target, cache=True, cases=[{"id": "one"}], checks=[{"equals": "good"}])
    found = []
    for word, key in (("good", "first-key"), ("good", "second-key"), ("terrible", "second-key")):
        project.write(".env", f"WORD={word}\nSHOP_API_KEY={key}\n")
        result = project.run()
        found.append((result.code, result.report["calls"]["made"]))
    assert found == [(0, 1), (0, 0), (1, 1)]


BLIP = """
    import os
    from words import WORD
    def answer(n):
        with open("paid", "a") as log:
            log.write("x")
        if n == 2 and os.path.exists("outage"):
            raise TimeoutError
        return os.environ.get("WORD", WORD)
"""


@pytest.fixture
def failed_accept(project):
    project.write("app.py", BLIP)
    project.write("words.py", "WORD = 'good'")
    cases = [{"id": f"c{n}", "vars": {"n": n}} for n in range(3)]
    project.suite(python="app.py:answer", cases=cases, checks=[{"equals": "good", "critical": True}])

    def fail(env=None):
        outage = project.write("outage", "")
        code = project.cli("accept", env=env).code
        outage.unlink()
        project.write("paid", "")
        return code

    return fail


def test_a_failed_accept_keeps_its_answers_until_one_succeeds(project, failed_accept):
    assert failed_accept() == 3
    assert project.cli("accept").code == 0
    resumed = len(project.read("paid"))
    (project.path / "stillgood.baseline.json").unlink()
    assert project.cli("accept").code == 0
    assert len(project.read("paid")) - resumed == 3 * resumed > 0


def test_a_failed_accept_is_not_resumed_once_the_code_has_changed(project, failed_accept):
    assert failed_accept() == 3
    project.write("words.py", "WORD = 'terrible'")
    assert project.cli("accept").code == 1


def test_answers_that_were_refused_are_not_kept(project, failed_accept):
    assert failed_accept({"WORD": "terrible"}) == 1
    assert project.cli("accept").code == 0
