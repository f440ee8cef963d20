import os
import signal
import threading
from contextlib import contextmanager

import pytest
from support.node import needs_node
from support.project import Project
from support.suites import cases, chat_suite

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


@contextmanager
def watching(project, *arguments):
    """Gives a function that returns what the next run prints."""
    process = project.start("run", "--watch", *arguments)
    guard = threading.Timer(60, process.kill)
    guard.start()

    def next_run():
        lines = []
        while (line := process.stdout.readline()) and not line.startswith("Watching"):
            lines.append(line)
        return "".join(lines)

    try:
        yield next_run
        process.send_signal(signal.SIGINT)
        assert process.communicate()[1] == ""
    finally:
        guard.cancel()
        process.kill()


def test_a_save_reruns_its_suite_with_the_last_failures_first(project, server):
    project.write("p.md", "One {{ input }}")
    chat_suite(project, server, cases("a", "b", "bad"), prompt="p.md")
    project.write(
        "other.stillgood.yaml", {"output": "{{ input }}", "cases": cases("x"), "checks": [{"equals": "x"}]}
    )
    with watching(project, "--concurrency", "1", "--report", "out.json") as next_run:
        assert "3 passed, 1 failed of 4" in next_run()
        project.write("p.md", "Two {{ inptu }}")
        assert "Did you mean `input`?" in next_run()
        project.write("p.md", "Two {{ input }}")
        assert "2 passed, 1 failed of 3" in next_run()
    assert [request.prompt for request in server.requests[3:]] == ["Two bad", "Two a", "Two b"]


def test_a_module_that_the_target_imports_is_reloaded(project):
    project.write("app.py", "import helper\ndef f(input): return helper.ANSWER")
    project.write("helper.py", "ANSWER = 'a'")
    project.suite(python="app.py:f", cases=cases("x"), checks=[{"equals": "b"}])
    with watching(project) as next_run:
        assert "FAILED" in next_run()
        project.write("helper.py", "ANSWER = 'b'")
        assert "STILL GOOD" in next_run()


@needs_node
def test_so_is_one_that_a_javascript_check_imports(project):
    project.write("check.mjs", "export { default } from './helper.mjs'")
    project.write("helper.mjs", "export default () => false")
    project.suite(output="{{ input }}", cases=cases("x"), checks=[{"javascript": "check.mjs"}])
    with watching(project) as next_run:
        assert "FAILED" in next_run()
        project.write("helper.mjs", "export default () => true")
        assert "STILL GOOD" in next_run()


def test_a_base_outside_the_current_folder_is_watched(project):
    project.write("base.yaml", {"checks": [{"equals": "y"}]})
    project.write(
        "app/stillgood.yaml", {"extends": "../base.yaml", "output": "{{ input }}", "cases": cases("x")}
    )
    with watching(Project(project.path / "app")) as next_run:
        assert "FAILED" in next_run()
        project.write("base.yaml", {"checks": [{"equals": "x"}]})
        assert "STILL GOOD" in next_run()
