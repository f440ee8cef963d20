import threading

import pytest

from stillgood import SuiteError, load

FILE = "echo.stillgood.yaml"


def write_suite(project, server, wrong=(), count=8, **keys):
    cases = [
        {"id": f"c{n}", "vars": {"text": f"t{n}"}, "expected": "?" if n in wrong else f"t{n}"}
        | {"tags": ["even one", "skip"] if n % 2 == 0 else []}
        for n in range(count)
    ]
    messages = [{"role": "user", "content": "{{ text }}"}]
    project.write(
        FILE, {"messages": messages, "model": server.model, "cases": cases, "checks": ["equals"]} | keys
    )


def test_cases_are_items_that_pytest_can_select(project, server):
    write_suite(project, server, wrong=[2, 5])
    assert project.pytest().code == 5
    assert len(project.pytest(FILE, "-k", "c1 or c3").junit) == len(server.requests) == 2
    assert project.pytest("--stillgood", "--strict-markers", "-m", "even_one").counts == {
        "failed": 1,
        "passed": 3,
        "deselected": 4,
    }
    assert project.pytest(FILE, "-x").junit == {"c0": "passed", "c1": "passed", "c2": "failure"}
    whole = project.pytest(FILE, report=True)
    assert (whole.code, whole.named("failure")) == (1, ["c2", "c5"])
    assert whole.statuses == project.run().statuses
    assert list(project.pytest(FILE, "--lf").junit) == ["c2", "c5"]
    assert project.pytest(f"{FILE}::c1").code == 0


@pytest.mark.parametrize("flags", [[], ["-n2"], ["-n2", "--dist=loadgroup"]])
def test_calls_overlap_and_the_suites_own_gate_decides(project, server, flags):
    together = threading.Barrier(8, timeout=30)
    server.script = lambda request: together.wait() * "" + request.prompt
    write_suite(project, server, wrong=[2], gate={"pass_rate": "80%", "samples": 1})
    project.write("test_it.py", "import pytest\n@pytest.mark.stillgood\ndef test_it(): pass")
    result = project.pytest("--stillgood", *flags, report=True)
    assert (result.code, result.counts) == (0, {"passed": 8, "tolerated": 1})
    assert len(server.requests) == result.report["calls"]["made"] == 8
    assert [suite["name"] for suite in result.report["suites"]] == ["pytest", "echo"]


def test_a_suite_that_fails_with_no_failing_case_still_fails_a_test(project, server):
    write_suite(project, server, checks=[{"contains": "t"}], rejects=[{"output": "terrible"}])
    result = project.pytest(FILE)
    assert (result.code, len(result.named("failure")), project.run().code) == (1, 1, 1)


def test_a_bad_suite_is_a_collection_error_with_its_line(project):
    project.write(FILE, 'output: "{{ a }}"\ncases: [{vars: {a: b}}]\nchecks:\n  - contians: b\n')
    result = project.pytest(FILE)
    assert result.code == 2 and f"{FILE}:4: unknown check `contians`" in result.text


def test_fixtures_and_skips_apply_before_any_call(project, server):
    write_suite(project, server, model=server.model | {"api_key_env": "MY_KEY"})
    project.write(
        "conftest.py",
        """
        import pytest

        @pytest.fixture(autouse=True)
        def key(monkeypatch): monkeypatch.setenv("MY_KEY", "from-a-fixture")

        def pytest_collection_modifyitems(items):
            for item in items:
                if item.get_closest_marker("even_one"):
                    item.add_marker(pytest.mark.skip)
        """,
    )
    assert project.pytest(FILE).counts == {"passed": 4, "skipped": 4}
    assert [request.headers["authorization"] for request in server.requests] == ["Bearer from-a-fixture"] * 4


def test_the_plugin_and_the_command_share_a_baseline(project, server):
    write_suite(project, server, wrong=[2], count=4)
    assert project.pytest(FILE, "--stillgood-accept").counts == {"passed": 3, "tolerated": 1}
    assert project.run().statuses["c2"] == "known_failing"
    server.script = lambda request: request.prompt.replace("t1", "oops")
    result = project.pytest(FILE, "--stillgood-fresh", report=True)
    assert (result.named("failure"), result.statuses["c1"]) == (["c1"], "regressed")
    assert project.pytest(FILE, "--stillgood-offline").named("failure") == ["c1"]


@pytest.mark.parametrize("flags", [[], ["-n2"]])
def test_each_suite_of_a_promptfoo_config_has_its_own_items_and_baseline(project, flags):
    def write_config(warm):
        prompts = [{"label": "warm", "raw": warm}, {"label": "cold", "raw": "{{name}}"}]
        tests = [
            {
                "description": "greets",
                "vars": {"name": "Ada"},
                "assert": [{"type": "contains", "value": "Hi"}],
            }
        ]
        project.write("promptfooconfig.yaml", {"prompts": prompts, "providers": ["echo"], "tests": tests})

    write_config("Hi, {{name}}")
    result = project.pytest("promptfooconfig.yaml", *flags)
    assert (result.code, result.counts) == (1, {"failed": 1, "passed": 1})
    assert project.pytest("promptfooconfig.yaml::warm", *flags).counts == {"passed": 1}
    assert project.pytest("promptfooconfig.yaml", "--stillgood-accept", *flags).code == 0
    assert project.run().code == project.pytest("promptfooconfig.yaml", *flags).code == 0
    write_config("Yo, {{name}}")
    assert project.pytest("promptfooconfig.yaml", *flags).counts == {"failed": 1, "tolerated": 1}
    assert project.pytest("--stillgood", *flags).counts == {"failed": 1, "tolerated": 1}


def test_a_config_s_prompt_that_is_gone_fails_pytest_and_python_too(project):
    def write_config(*labels):
        prompts = [{"label": label, "raw": f"Hi, {label}"} for label in labels]
        tests = [{"assert": [{"type": "contains", "value": "Hi"}]}]
        project.write("promptfooconfig.yaml", {"prompts": prompts, "providers": ["echo"], "tests": tests})

    write_config("a", "b", "c")
    assert project.pytest("promptfooconfig.yaml", "--stillgood-accept").code == 0
    write_config("a", "b")
    result = project.pytest("promptfooconfig.yaml")
    assert result.code == 2
    assert "promptfooconfig.c.baseline.json: this baseline has no suite" in result.text
    write_config("a")
    with pytest.raises(SuiteError, match="this baseline has no suite"):
        load(project.path / "promptfooconfig.yaml")
