import shutil

import pytest
import yaml
from support.applications import edit
from support.project import REPOSITORY
from support.server import chat


def copy(project, name):
    shutil.copytree(
        REPOSITORY / "examples" / name, project.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*")
    )


@pytest.mark.real_model
def test_the_classifier_clears_its_bar_on_the_embedded_model(project):
    copy(project, "classifier")
    result = project.run()
    assert result.code == 0, result.text
    assert "label accuracy" in result.text


@pytest.mark.real_model
def test_the_assistant_runs_on_the_embedded_model_and_its_old_code_shows_a_break(project):
    copy(project, "assistant")
    project.commit()
    result = project.run()
    assert (result.code, result.report["calls"]["made"]) == (0, 4), result.text
    project.write("assistant.py", project.read("assistant.py").replace('"shipped"', '"lost"').encode())
    assert project.run("--against", "main", "--samples", "1").statuses["order"] == "regressed"


@pytest.mark.parametrize(
    ("name", "file", "good", "spoilt", "check"),
    [
        ("extraction", "tickets.jsonl", "Billed $240", "Billed $420", "grounded"),
        ("summary", "tickets.yaml", "contact details on the ticket", "dana@example.com", "no_pii"),
    ],
)
def test_a_recorded_example_passes_can_fail_and_can_go_live(project, name, file, good, spoilt, check):
    copy(project, name)
    assert project.run().code == 0
    project.write(file, project.read(file).replace(good, spoilt))
    result = project.run()
    assert result.code == 1 and f"✗ {check}" in result.text
    live = project.read("stillgood.yaml").replace("#   ", "").replace('output: "{{ response }}"\n', "")
    project.write("stillgood.yaml", live)
    assert "must" in project.cli("run", "--dry-run").text


def shop(request):
    """The assistant's model, which reads out its help page, and the user, who gives a number when asked."""
    if request.body["model"] == "user":
        return "Order 1042." if "which?" in request.prompt else "My order?"
    if "tools" not in request.body:
        return "Yes, which?" if request.prompt == "My order?" else request.body["messages"][0]["content"]
    function = {"name": "order_status", "arguments": '{"order": "1042"}'}
    return chat(None, "tool_calls", tool_calls=[{"id": "1", "type": "function", "function": function}])


def test_the_assistant_holds_conversations_and_a_fault_in_the_second_turn_is_named(project, server):
    copy(project, "assistant")
    server.script, user = shop, server.model | {"id": "openai-compatible:user"}
    suite = yaml.safe_load(project.read("conversations.yaml"))
    suite["cases"][1]["steps"][0]["user"]["turns"] = 2
    project.suite(**suite | {"model": server.model, "judge_model": user})
    project.commit()
    result = project.run()
    assert result.statuses == {"scripted": "pass", "simulated": "pass"}, result.text
    said = [turn.get("content") for turn in result.cases["simulated"]["samples"][0]["transcript"][2:]]
    assert said == ["My order?", "Yes, which?", "Order 1042.", None, "Order 1042 is shipped."]

    planted = 'if len(messages) == 3:\n        return "Ask us later."\n    *earlier, last'
    edit(project, "assistant.py", ("*earlier, last", planted))
    result = project.run("--against", "main")
    assert result.statuses == {"scripted": "regressed", "simulated": "regressed"}, result.text
    assert "step 2 contains" in [change["check"] for change in result.cases["scripted"]["changes"]]
    assert "✗ model │ Ask us later." in result.text
