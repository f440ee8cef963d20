import pytest
from support.suites import cases, chat_suite


def test_a_report_never_replaces_an_input(project, server):
    project.write("cases.csv", "input\nhello\n")
    chat_suite(project, server, "cases.csv")
    assert project.cli("run", "--report", "cases.csv").code == 2
    assert (project.read("cases.csv"), server.requests) == ("input\nhello\n", [])


def test_a_golden_never_replaces_an_input(project, server):
    server.script = "an answer"
    project.write("cases/one.txt", "a question")
    chat_suite(project, server, "cases", [{"golden": "cases"}])
    assert (project.cli("run", "--update").code, project.read("cases/one.txt")) == (2, "a question")


def test_a_pruned_file_can_be_had_back_and_a_goldens_name_is_masked(project, server):
    server.script = "an answer"
    project.write("expected/NOTES.md", "mine")
    chat_suite(project, server, cases("ann.lee@corp-mail.com"), [{"golden": "expected"}])
    assert project.cli("run", "--update", "--prune").code == 0
    (golden,) = project.path.glob("expected/*")
    assert "ann" not in golden.name and project.run().code == 0
    assert [path.read_text() for path in project.path.glob(".stillgood/pruned/*/*")] == ["mine"]


def test_state_is_ignored_by_git_even_with_no_database(project):
    project.suite(output="{{ input }}", cases=cases("a"), checks=[{"equals": "a"}])
    project.commit()
    project.cli("run", "--shard", "1/1")
    assert (project.path / ".stillgood/last-run.json").exists() and not project.git("status", "--porcelain")


def test_a_disk_with_no_room_spoils_neither_the_verdict_nor_the_baseline(project, server):
    pytest.importorskip("resource")
    chat_suite(project, server, cases("a"))
    project.cli("accept")
    before = project.read("stillgood.baseline.json")
    project.write(
        "full/sitecustomize.py", "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    )
    full = {"PYTHONPATH": "full", "PYTHONDONTWRITEBYTECODE": "1"}
    result = project.cli("run", "--fresh", env=full)
    assert result.code == 0 and "Could not save" in result.text
    result = project.cli("accept", "--all", env=full)
    assert result.code == 2 and "It was left as it was" in result.text
    assert project.read("stillgood.baseline.json") == before and not list(project.path.glob(".*draft"))
    assert "damaged" not in project.cli("run").text


@pytest.mark.parametrize(
    "command",
    [
        "run --report shape.json",
        "run --report goldens/a.md",
        "run --report goldens/b.md",
        "run --report note.md",
        "run --report base.json",
        "coverage --report shape.json",
        "compare --prompt other.md --report other.md",
        "merge shard.json --report shard.json",
        "merge shard.json --report c.csv",
        "view shard.json --no-open -o page.html",
        "pytest --stillgood-report=goldens/a.md",
    ],
)
def test_no_report_replaces_an_input_or_a_golden(project, server, command):
    files = {
        "c.csv": "id,q\na,file://note.md\nb,x\n",
        "shape.json": '{"type": "object"}',
        "goldens/a.md": "{}",
    }
    files |= {
        "p.md": "{{ q }}",
        "other.md": "Hi {{ q }}",
        "note.md": "x",
        "base.json": "{}",
        "page.html": "<p>",
    }
    for name, text in files.items():
        project.write(name, text)
    checks = [{"schema": "shape.json"}, {"golden": "goldens"}]
    project.suite(extends="base.json", prompt="p.md", model=server.model, cases="c.csv", checks=checks)
    if "shard.json" in command:
        project.cli("run", "--shard", "1/1", "--report", "shard.json")
        files["shard.json"] = project.read("shard.json")
    program, *args = (command if command.startswith("pytest") else f"stillgood {command}").split()
    done = project.run_module(program, args, {})
    assert done.returncode in (2, 4) and "Name another" in done.stderr
    assert {name: project.read(name) for name in files} == files
    assert not (project.path / "goldens/b.md").exists()


@pytest.mark.parametrize(
    "line",
    [
        "run --frsh --report r.xml",
        "run --report=r.xml --samples many",
        "run --report r.xml --report r.pdf",
        "rnu --report r.xml",
        "merge --report r.xml",
    ],
)
def test_a_usage_error_leaves_no_earlier_verdict(project, line):
    project.suite(output="{{ a }}", cases=[{"vars": {"a": "yes"}}], checks=[{"contains": "yes"}])
    assert project.cli("run", "--report", "r.xml").code == 0
    assert project.cli(*line.split()).code == 2 and not (project.path / "r.xml").exists()


def test_a_usage_error_removes_no_input(project):
    project.suite(output="{{ a }}", cases=[{"vars": {"a": "yes"}}], checks=[{"contains": "yes"}])
    project.cli("run", "--report", "shard.json")
    project.write("notes.md", "Mine")
    assert (
        project.cli("merge", "shard.json", "--report", "./shard.json", "--report", "notes.md", "-x").code == 2
    )
    assert (project.path / "shard.json").exists() and project.read("notes.md") == "Mine"
