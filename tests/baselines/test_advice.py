"""The command that a red run suggests clears it, and none is suggested that would not."""

import re
import shlex

import pytest
from support.project import Project
from support.suites import cases, numbered


def suggested(result, lead="If this is intended"):
    found = re.search(rf"{lead}: stillgood (.*)", result.text)
    return found and shlex.split(found[1])


def test_it_tests_the_model_that_the_run_did(project, server, bot):
    server.script = lambda request: (
        "bad" if (request.body["model"], request.prompt[-1]) == ("b", "b") else "fine"
    )
    bot.suite(cases("a", "b"))
    project.cli("accept")
    model = ["--model", "openai-compatible:b"]
    result = project.run(*model)
    assert suggested(result, "To find the edit at fault")[-2:] == model
    assert project.cli(*suggested(result)).code == 0
    assert project.run(*model).code == 0


def test_it_works_from_another_folder(project, bot):
    bot.suite(cases("a", "b"))
    project.cli("accept")
    bot.suite(cases("a", "b"), "b")
    elsewhere = Project(project.write("docs/index.md", "Hello").parent)
    assert elsewhere.cli(*suggested(elsewhere.run(".."))).code == 0
    assert elsewhere.run("..").code == 0


def test_it_works_where_the_baseline_was_deleted_with_a_case(project, bot):
    bot.suite(cases("a", "b"))
    project.cli("accept")
    project.commit()
    (project.path / "stillgood.baseline.json").unlink()
    bot.suite(cases("a"))
    assert project.cli(*suggested(project.run("--against", "main"))).code == 0
    assert project.run("--against", "main").code == 0


@pytest.mark.parametrize(
    ("broken", "gate"), [("a", {"pass_rate": 0.9}), ("a", {"case_rate": 0.5}), ("everything", {})]
)
def test_there_is_none_for_a_bar_that_is_missed(project, bot, broken, gate):
    bot.suite(cases("a", "b"), broken, gate=gate)
    project.cli("accept")
    result = project.run()
    assert (result.code, suggested(result)) == (1, None)


def test_shards_leave_it_to_the_merge(project, bot):
    bot.suite(numbered(8))
    project.cli("accept")
    bot.suite(numbered(7), "c1")
    for shard in "12":
        assert suggested(project.cli("run", "--shard", f"{shard}/2", "--report", f"{shard}.json")) is None
    assert project.cli(*suggested(project.cli("merge", "1.json", "2.json"))).code == 0
    assert project.run().code == 0
