"""Beside pytest-timeout and pytest-rerunfailures, and under other versions of pytest."""

import subprocess
import sys

import pytest
from support.project import REPOSITORY, clean_environment

FRAMEWORKS = REPOSITORY / ".venv-frameworks/bin/python"
OLD = REPOSITORY / ".tools/old-pytest"
HEAD = "import time, pytest\nfrom log import log\n"


def only_with(project, plugins, python, *paths):
    """Has the project run another environment's pytest, with just these plugins and ours."""

    def run_module(program, args, env, stdin=""):
        path = ":".join(map(str, (*paths, REPOSITORY / "src")))
        env = clean_environment(PYTHONPATH=path, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", **env)
        command = [python, "-m", program, *(f"-p{name}" for name in ("stillgood", *plugins)), *args]
        return subprocess.run(command, cwd=project.path, env=env, capture_output=True, text=True)

    project.run_module = run_module
    project.write("pytest.ini", "[pytest]")


@pytest.fixture
def neighbours(project):
    if not FRAMEWORKS.exists():
        pytest.skip("needs `make .venv-frameworks/ready`")
    only_with(project, ["timeout", "rerunfailures"], FRAMEWORKS)


def under(project, version):
    if not (OLD / "ready").exists():
        pytest.skip("needs `make .tools/old-pytest/ready`")
    only_with(project, [], sys.executable, OLD / version)


def write_tests(project, code):
    project.write("test_it.py", code)
    project.write("test_it.py", HEAD + project.read("test_it.py"))


def test_each_sample_has_a_timer_of_its_own(project, neighbours):
    write_tests(
        project,
        """
        import signal

        @pytest.mark.stillgood(samples=3)
        @pytest.mark.timeout(600)
        def test_slow():
            assert signal.getitimer(signal.ITIMER_REAL)[0] > 300
            signal.setitimer(signal.ITIMER_REAL, 100)  # As if it had taken the rest.

        @pytest.mark.stillgood(samples=3, passes=1)
        @pytest.mark.timeout(600)
        def test_hangs_after_a_failure():
            log("ran")
            assert len(open("log.txt").read().split()) > 1 and signal.getitimer(signal.ITIMER_REAL)[0]
            signal.setitimer(signal.ITIMER_REAL, 0.01)
            time.sleep(60)
        """,
    )
    result = project.pytest("--stillgood-pass-rate=50%")
    assert (result.code, result.named("passed"), project.lines("log.txt")) == (1, ["test_slow"], ["ran"] * 2)
    assert "Timeout" in result.xml


def test_a_suite_s_timer_starts_again_with_each_sample_and_still_ends_a_hang(project, neighbours):
    project.write(
        "app.py",
        """
        import os, signal, threading, time
        one_at_a_time = threading.Lock()

        def answer(q):
            with one_at_a_time:
                deadline = time.monotonic() + 30
                while signal.getitimer(signal.ITIMER_REAL)[0] < 300 and time.monotonic() < deadline:
                    time.sleep(0.01)
                if time.monotonic() > deadline:
                    return "the timer ran on"
                signal.setitimer(signal.ITIMER_REAL, float(os.environ["LEFT"]))
                time.sleep(30 if os.environ["LEFT"] == "0.01" else 0)
                return "good"
        """,
    )
    cases = [{"id": f"c{n}", "vars": {"q": n}} for n in range(3)]
    project.suite(python="app.py:answer", cases=cases, checks=[{"equals": "good"}])
    result = project.pytest("stillgood.yaml", "--timeout=600", env={"LEFT": "100"})
    assert result.counts == {"passed": 3}, result.text
    result = project.pytest("stillgood.yaml", "--timeout=600", env={"LEFT": "0.01"})
    assert result.counts == {"failed": 3} and "Timeout" in result.xml, result.text


def test_an_error_is_rerun_as_asked_and_a_wrong_answer_never_is(project, neighbours):
    write_tests(
        project,
        """
        from collections import Counter
        pytestmark = pytest.mark.stillgood(samples=2)
        runs = Counter()

        @pytest.fixture
        def run(request):
            log(request.node.name)
            runs[request.node.name] += 1
            return runs[request.node.name]

        def test_recovers(run):
            if run in (1, 3):
                raise ConnectionError

        def test_down(run): raise ConnectionError
        def test_wrong(run): assert run > 1

        @pytest.mark.flaky(reruns=5, only_rerun="ConnectionError")
        def test_other_error(run): raise KeyError

        @pytest.mark.flaky(reruns=5, condition=False)
        def test_not_here(run): raise ConnectionError
        """,
    )
    result = project.pytest("--reruns=2")
    assert (result.code, result.counts) == (1, {"passed": 1, "failed": 4, "rerun": 4}), result.text
    runs = {name: project.lines("log.txt").count(f"test_{name}") for name in ("recovers", "down", "wrong")}
    assert runs == {"recovers": 4, "down": 3, "wrong": 1} and result.named("passed") == ["test_recovers"]
    assert result.xml.count("only after an error") == 1


def test_an_unsupported_pytest_runs_other_tests_and_refuses_ours(project):
    under(project, "7.4")
    write_tests(project, "def test_plain(): pass")
    project.write("test_ours.py", f"{HEAD}@pytest.mark.stillgood\ndef test_ours(): log('ran')")
    project.suite(output="a", cases=[{}], checks=[{"equals": "a"}])
    assert project.pytest("test_it.py").counts == {"passed": 1}
    for arguments in ([], ["stillgood.yaml"], ["test_it.py", "--stillgood"]):
        result = project.pytest(*arguments)
        assert result.code == 4 and "needs pytest 8 or 9, and this is 7.4" in result.text, result.text
    assert not (project.path / "log.txt").exists()


def test_the_oldest_pytest_samples_and_never_skips_an_async_test_unrun(project):
    under(project, "8.0")
    write_tests(
        project,
        """
        pytestmark = pytest.mark.stillgood(samples=2)
        def test_plain(): log("ran")
        def test_skipped(): pytest.skip("not today")
        async def test_async(): pass
        """,
    )
    result = project.pytest("--stillgood-pass-rate=50%")
    assert result.junit == {"test_plain": "passed", "test_skipped": "skipped", "test_async": "failure"}
    assert (result.code, project.lines("log.txt")) == (1, ["ran"] * 2) and "pytest-asyncio" in result.xml
