"""`--against` on a function or a program that has no baseline."""

import json
import sys

import pytest
from support import tapped
from support.applications import TARGETS, application, edit

AGAINST = ("--against", "main")
BREAK = ("refund policy", "weather")
CONVERSES = """
    from stillgood import Conversation
    def answer(name): return Conversation("local:absent.gguf").say(name)
"""


def plain(project, source, **keys):
    """An application that needs no model. Its answer to `a` is the one that the tests break."""
    project.write("app.py", source)
    cases = [{"id": name, "vars": {"name": name}} for name in "ab"]
    target = {} if "command" in keys else {"python": "app.py:answer"}
    project.suite(**target | {"cases": cases, "checks": [{"equals": "good"}]} | keys)


def said(result):
    return " ".join(result.text.split())


@pytest.mark.parametrize("kind", TARGETS)
def test_the_old_code_tells_a_regression_from_an_old_failure(project, server, kind):
    application(project, server, kind, ("refund", "hours", "dog"))
    project.commit()
    edit(project, "app.py", BREAK)
    before = project.git("status", "--porcelain")
    result = project.run(*AGAINST)
    assert result.statuses == {"refund": "regressed", "hours": "pass", "dog": "known_failing"}, result.text
    assert result.code == 1 and result.report["calls"]["made"] == len(server.requests)
    assert project.git("status", "--porcelain") == before
    again = project.run(*AGAINST, "--offline")
    assert (again.statuses, again.report["calls"]["made"]) == (result.statuses, 0)


def test_a_refactor_makes_no_call(project, server):
    application(project, server, questions=("refund", "dog"))
    project.commit()
    project.run()
    server.requests.clear()
    edit(project, "app.py", ("text", "reply"))
    result = project.run(*AGAINST)
    assert (result.code, result.statuses["dog"], server.requests) == (0, "known_failing", [])


def test_the_old_codes_calls_on_import_are_replayed_and_kept_offline(project, server):
    server.script = lambda request: "bad" if request.prompt == "question 0" else "good"
    code = "INDEX = ask({!r})\ndef answer(q): return ask(q)"
    tapped.application(project, server, code.format("index"))
    project.commit()
    tapped.application(project, server, code.format("another index"))
    project.run()
    server.requests.clear()
    assert (project.run(*AGAINST, "--offline").code, server.requests) == (3, [])
    first, again = project.run(*AGAINST), project.run(*AGAINST)
    assert (first.code, again.code, tapped.spent(first)[0], len(server.requests)) == (0, 0, 1, 1), first.text


def test_the_old_codes_calls_are_held_to_the_budget(project, server):
    application(project, server, budget={"calls": 4})
    project.commit()
    edit(project, "app.py", BREAK)
    assert project.run(*AGAINST).code == 3 and len(server.requests) <= 4


def test_what_the_old_code_writes_stays_out_of_the_work_tree(project):
    project.write(".gitignore", "log\n__pycache__")
    project.write("log", "")
    plain(
        project, "def answer(name):\n print(1); open('log', 'a').write('x'); open('new', 'w'); return 'good'"
    )
    project.commit()
    project.write("app.py", "def answer(name): return 'bad' if name == 'a' else 'good'")
    assert project.run(*AGAINST).statuses["a"] == "regressed"
    assert project.read("log") == "" and not (project.path / "new").exists()


@pytest.mark.parametrize("kind", TARGETS)
@pytest.mark.parametrize("way", ["PYTHONPATH", "a path file", "a finder", "an installed copy"])
def test_todays_modules_do_not_slip_in(project, tmp_path_factory, kind, way):
    site, source = tmp_path_factory.mktemp("outside") / "site-packages", project.path / "src"
    site.mkdir()
    today = "def word(name): return 'bad' if name == 'a' else 'good'"
    main = "if __name__ == '__main__': import json, sys; print(answer(**json.load(sys.stdin)))"
    plain(project, f"from shop.words import word as answer\n{main}", **TARGETS[kind])
    project.write("src/shop/__init__.py", "")
    project.write("src/shop/words.py", "def word(name): return 'good'")
    project.commit()
    project.write("src/shop/words.py", today)
    finder = (
        "import sys\nfrom importlib.machinery import PathFinder\nclass Finder:\n def find_spec(name, *_):\n"
        f"  return PathFinder.find_spec(name, [{str(source)!r}]) if name == 'shop' else None\n"
        "sys.meta_path.append(Finder)"
    )
    files = {
        "PYTHONPATH": {},
        "a path file": {"sitecustomize.py": f"import sys; sys.path.append({str(source)!r})"},
        "a finder": {"sitecustomize.py": finder},
        "an installed copy": {
            "shop/__init__.py": "",
            "shop/words.py": today,
            "shop-1.dist-info/RECORD": "shop/__init__.py,,\nshop/words.py,,",
            "shop-1.dist-info/direct_url.json": json.dumps({"url": project.path.as_uri(), "dir_info": {}}),
        },
    }
    for name, text in files[way].items():
        project.write(str(site / name), text)
    project.cold = True
    result = project.run(*AGAINST, env={"PYTHONPATH": str(source if way == "PYTHONPATH" else site)})
    assert result.statuses["a"] == "regressed", result.text


def test_ignored_data_is_lent_to_the_old_code(project):
    project.write(".gitignore", "index/\n__pycache__")
    project.write("index/word.txt", "good")
    plain(project, "def answer(name): return open('index/word.txt').read()")
    project.commit()
    project.write("app.py", "def answer(name): return 'bad' if name == 'a' else 'good'")
    assert project.run(*AGAINST).statuses["a"] == "regressed"


@pytest.mark.parametrize(
    ("old", "keys", "why"),
    [
        ("import retired\ndef answer(name): return 'good'", {}, "No module named 'retired'"),
        ("import built\ndef answer(name): return built.WORD", {}, "No module named 'built'"),
        ("def answer(name): import retired", {"fails_on": "Exception"}, "No module named 'retired'"),
        (CONVERSES, {}, "through stillgood itself"),
        ("import os\ndef answer(name): os._exit(7)", {}, "exited with 7"),
        ("def answer(other): return 'good'", {}, "needs the variable `other`"),
        (
            "def answer(name):\n try: import retired\n except ImportError: return 'sorry'",
            {},
            "passes nothing",
        ),
    ],
)
def test_old_code_that_cannot_run_excuses_nothing(project, old, keys, why):
    project.write(".gitignore", "built.py\n__pycache__")
    project.write("built.py", "WORD = 'bad'")
    plain(project, old, **keys)
    project.commit()
    project.write("app.py", "def answer(name): return 'bad' if name == 'a' else 'good'")
    result = project.run(*AGAINST)
    assert (result.code, result.statuses["a"]) == (1, "fail") and why in said(result), result.text


@pytest.mark.parametrize(("pins", "code"), [("openai==2.0\n", 1), ("openai==1.0\nrich==13\n", 0)])
def test_a_changed_dependency_may_be_why_the_old_code_fails(project, pins, code):
    plain(project, "def answer(name): return 'bad' if name == 'a' else 'good'")
    project.write("requirements.txt", "openai==1.0\n")
    project.commit()
    project.write("requirements.txt", pins)
    result = project.run(*AGAINST)
    assert result.code == code and ("requirements.txt" in result.text) == bool(code)


@pytest.mark.parametrize("command", [["grep", "-c", "b"], [sys.executable, "-I", "app.py"]])
def test_a_program_that_might_run_todays_code_is_no_reference(project, command):
    plain(project, "print(int('b' in input()))", command=command, checks=[{"equals": "1"}])
    project.commit()
    project.write("app.py", "print(int('b' in input()))  # Edited.")
    result = project.run(*AGAINST)
    assert result.code != 0 and "cannot be rebuilt from main" in said(result)


def test_a_prompt_that_todays_code_stored_for_the_old_excuses_nothing(project, server, tmp_path_factory):
    application(project, server)
    stored = f"stored = pathlib.Path({str(tmp_path_factory.mktemp('home') / 'role')!r})"
    keep = f"import pathlib\n{stored}\nstored.exists() or stored.write_text(PROMPT)\n"
    edit(project, "app.py", ("def answer", f"{keep}PROMPT = stored.read_text()\ndef answer"))
    project.commit()
    edit(project, "app.py", BREAK)
    result = project.run(*AGAINST)
    assert (result.code, result.statuses["refund"]) == (1, "fail") and "the weather" in said(result)


def test_a_loss_accepted_with_the_first_baseline_is_shown(project):
    plain(project, "def answer(name): return 'good'")
    project.commit()
    project.write("app.py", "def answer(name): return 'bad' if name == 'a' else 'good'")
    project.cli("accept")
    result = project.run(*AGAINST)
    assert result.code == 0 and "a 10/10 → 0/" in result.text
