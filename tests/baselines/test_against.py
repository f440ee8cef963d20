import re
import subprocess

import pytest
from support.project import Project
from support.server import Reply, chat
from support.suites import calls, cases, chat_suite, numbered


def test_a_regression_is_named_with_no_baseline_and_no_trace(project, bot):
    bot.suite(numbered(10), "c9")
    project.commit()
    project.git("checkout", "-b", "work")
    bot.suite(numbered(10), "c9", "c2")
    project.git("add", "prompt.md")
    before = project.git("status", "--porcelain"), (project.path / ".git/index").read_bytes()
    result = project.run("--against", "main")
    assert (result.code, result.statuses["c2"], result.statuses["c9"]) == (1, "regressed", "known_failing")
    assert "+ Break c2" in result.text and "before │ fine" in result.text
    assert (project.path / ".git/index").read_bytes() == before[1]
    assert project.git("status", "--porcelain") == before[0]


def test_the_reference_is_the_merge_base_not_the_tip(project, bot):
    bot.suite(cases("a", "b"))
    project.commit()
    project.git("branch", "work")
    bot.suite(cases("a", "b"), "a")
    project.commit()
    project.git("checkout", "work")
    bot.suite(cases("a", "b"), "a")
    assert project.run("--against", "main").statuses["a"] == "regressed"


def test_an_unchanged_prompt_needs_no_reference_calls_and_a_new_case_must_pass(project, bot):
    bot.suite(cases("a", "b"), "b", "c")
    project.commit()
    project.git("checkout", "-b", "work")
    project.write("README", "Unrelated")
    project.commit()
    result = project.run("--against", "main")
    assert (result.code, calls(result)) == (0, (2, 0))
    bot.suite(cases("a", "b", "c"), "b", "c")
    result = project.run("--against", "main")
    assert (result.code, result.statuses) == (1, {"a": "pass", "b": "known_failing", "c": "fail"})


def test_the_reference_has_its_own_model_and_files_through_links(project, server, bot):
    server.script = lambda request: "bad" if request.body["model"] == "worse" else "fine"
    project.write("real/prompt.md", "Old {{ input }}")
    (project.path / "linked").symlink_to("real")
    project.write("data/a.txt", "a")
    suite = {
        "prompt": "../linked/prompt.md",
        "model": server.model,
        "cases": "../data/*.txt",
        "checks": [{"equals": "fine"}],
    }
    project.write("sub/stillgood.yaml", suite)
    project.commit()
    project.write("real/prompt.md", "New {{ input }}")
    result = project.run("--against", "HEAD", "--model", "openai-compatible:worse")
    assert result.statuses == {"a": "regressed"}
    assert {(r.body["model"], r.prompt) for r in server.requests} == {
        ("scripted", "Old a"),
        ("worse", "New a"),
    }


def test_recorded_answers_are_compared_with_their_earlier_selves(project):
    project.suite(output="{{ response }}", cases="c.csv", checks=[{"equals": "fine"}])
    project.write("c.csv", "id,response\na,fine\nb,bad\nc,bad\n")
    project.commit()
    project.write("c.csv", "id,response\na,bad\nb,fine\nc,worse\n")
    assert project.run("--against", "main").statuses == {"a": "regressed", "b": "fixed", "c": "known_failing"}


def test_a_suite_that_the_ref_lacks_must_pass_whole(project, bot):
    project.write("README", "")
    project.commit()
    bot.suite(cases("a", "b"), "b")
    result = project.run("--against", "main")
    assert result.code == 1 and "main does not have this suite" in result.text


def test_an_endpoint_is_pointed_to_accept(project, server):
    server.script = "a"
    project.suite(http={"url": server.url}, cases=cases("a"), checks=[{"equals": "a"}])
    project.write("app.py", "def f(input): return input")
    project.commit()
    project.write("app.py", "def f(input): return input.lower()")
    result = project.run("--against", "main")
    assert result.code == 2 and "stillgood accept" in result.text
    project.cli("accept")
    assert project.run("--against", "main").code == 0


def test_a_shallow_clone_is_told_the_command_that_fixes_it(project, bot, tmp_path_factory):
    bot.suite(cases("a"))
    assert "needs git and a repository" in project.run("--against", "main").text
    project.commit()
    project.git("checkout", "-b", "work")
    bot.suite(cases("a"), "b")
    project.commit()
    clone = Project(tmp_path_factory.mktemp("clone"))
    clone.git("clone", "--depth", "1", "--branch", "work", project.path.as_uri(), ".")
    result = clone.run("--against", "origin/main")
    assert result.code == 2
    subprocess.run(
        re.search("`(git fetch.*?)`", result.text)[1].split(), cwd=clone.path, check=True, capture_output=True
    )
    assert clone.run("--against", "origin/main").code == 0


def test_a_retired_model_can_be_left_behind(project, server, bot):
    bot.suite(cases("a", "b"), "b", model={"id": "openai-compatible:retired"})
    project.commit()
    server.script = lambda r: Reply("gone", 404) if r.body["model"] == "retired" else bot.answer(r)
    for broken, code in (((), 0), (("b",), 1)):
        bot.suite(cases("a", "b"), *broken)
        result = project.run("--against", "main")
        assert (result.code, "The reference cannot be run" in result.text) == (code, True)


@pytest.mark.parametrize("inside", [True, False])
def test_a_link_never_passes_todays_prompt_off_as_the_old_one(project, bot, tmp_path_factory, inside):
    bot.suite(cases("a", "b"))
    real = (project.path if inside else tmp_path_factory.mktemp("outside")) / "real.md"
    (project.path / "prompt.md").rename(real)
    (project.path / "prompt.md").symlink_to(real)
    project.commit()
    real.write_text("Break a\n{{ input }}")
    assert project.run("--against", "main").statuses["a"] == ("regressed" if inside else "fail")


def test_a_mistake_at_the_ref_does_not_block_its_own_repair(project, bot):
    bot.suite(cases("a", "a"))
    project.commit()
    bot.suite(cases("a", "b"))
    assert project.run("--against", "main").code == 0


@pytest.mark.parametrize("edit", ["tool", "max_turns", "code"])
def test_a_broken_agent_is_not_forgiven_by_breaking_its_reference_too(project, server, edit):
    call = {"id": "1", "type": "function", "function": {"name": "look", "arguments": "{}"}}

    def script(request):
        needs_tool = request.body["messages"][0]["content"] == "a"
        if needs_tool and len(request.body["messages"]) == 1:
            return chat(None, "tool_calls", tool_calls=[call])
        return request.prompt

    def suite(names=("look", "other"), **keys):
        project.write("tools.json", [{"name": name} for name in names])
        mocks = {name: {"python": "mocks.py:look"} for name in names}
        chat_suite(project, server, cases("a", "b"), tools="tools.json", mocks=mocks, **keys)

    server.script = script
    project.write("mocks.py", "def look(): return 'fine'")
    suite()
    project.commit()
    assert project.run("--against", "main").code == 0
    if edit == "code":
        project.write("mocks.py", "def look(): return 'bad'")
    else:
        suite(**{"tool": {"names": ["other"]}, "max_turns": {"max_turns": 1}}[edit])
    assert project.run("--against", "main").code == 1


def test_a_new_failing_case_can_be_accepted(project, bot):
    bot.suite(cases("a"), "b")
    project.commit()
    bot.suite(cases("a", "b"), "b")
    assert project.run("--against", "main").code == 1
    project.cli("accept")
    assert project.run("--against", "main").statuses == {"a": "pass", "b": "known_failing"}
