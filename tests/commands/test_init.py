import json

import pytest
from support.suites import calls


def point_at(project, server, name):
    text = project.read(name).replace("local:HuggingFaceTB/SmolLM2-360M-Instruct", json.dumps(server.model))
    project.write(name, text)


@pytest.mark.real_model
def test_the_example_passes_then_replays_and_a_worse_prompt_fails(project):
    assert project.cli("init").code == 0
    first, second = project.run(), project.run()
    assert (first.code, calls(first)[0], second.code, calls(second)[0]) == (0, 10, 0, 0), first.text
    project.write(
        "triage.prompt.yaml", [{"role": "user", "content": "Billing, bug or feature? {{ ticket }}"}]
    )
    assert project.run().code == 1


def test_numbered_cases_beside_a_prompt_get_a_suite(project, server):
    project.write("prompts/extract.md", "# 2026-03-01 Ask for JSON\n# 2026-01-10 First\nExtract the name.")
    project.write("tests/extract/001_happy.json", {"text": "Ann here"})
    project.write("tests/extract/001_expected.json", {"name": "Ann"})
    project.write("tests/extract/002_empty.json", {"text": ""})
    assert "wrote  extract.stillgood.yaml" in project.cli("init").text
    point_at(project, server, "extract.stillgood.yaml")
    server.script = '{"name": "Ann", "age": 30}'
    result = project.run()
    assert result.statuses == {"001_happy": "pass", "002_empty": "pass"}
    assert result.report["suites"][0]["version"]["changelog"] == [
        "2026-03-01 Ask for JSON",
        "2026-01-10 First",
    ]
    server.script = '{"name": "Bob"}'
    assert project.run("--fresh").statuses == {"001_happy": "fail", "002_empty": "pass"}


def test_fixtures_and_expected_files_get_a_golden_suite(project, server):
    project.write("prompts/summary.md", "Summarise {{TICKET_JSON}}")
    project.write("fixtures/t1.json", {"id": 7, "subject": "Slow"})
    project.write("expected/t1.md", "## Summary\nIt is slow.\n")
    project.cli("init")
    point_at(project, server, "summary.stillgood.yaml")
    server.script = "## Summary\nIt is slow."
    assert project.run().statuses == {"t1": "pass"}
    assert server.requests[0].prompt == 'Summarise {"id": 7, "subject": "Slow"}'
    server.script = "## Summary\nIt is fast."
    assert project.run("--fresh").code == 1


def test_no_file_is_ever_overwritten(project):
    project.write("tickets.csv", "mine")
    assert (project.cli("init").code, project.read("tickets.csv")) == (2, "mine")
    assert project.cli("init", "example", "--model", "anthropic:claude-haiku-5-5").code == 0
    assert project.cli("run", "example", "--dry-run").code == 0
    project.write("example/stillgood.yaml", "edited")
    assert "kept" in project.cli("init", "example").text
    assert project.read("example/stillgood.yaml") == "edited"


def test_a_placeholder_in_single_braces_is_filled_from_the_fixtures(project, server):
    project.write("prompts/sort.txt", "Sort {ticket} now.")
    project.write("fixtures/a.txt", "a refund")
    project.cli("init", "--model", "openai-compatible:m", "--base-url", server.url)
    project.run()
    assert [request.prompt for request in server.requests] == ["Sort a refund now."]
