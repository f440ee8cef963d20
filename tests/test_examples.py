import shutil

import pytest
from support.project import REPOSITORY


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
