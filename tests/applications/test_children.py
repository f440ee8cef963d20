"""The model calls of the processes that a function starts."""

import sys

import pytest
from support.tapped import PLAIN, application, numbered, samples_of, spent

CHILD = f"""{PLAIN}
import sys
URL = os.environ["OPENAI_BASE_URL"]
for line in sys.stdin:
    print(ask(line, path="/chat/completions"), flush=True)
"""
START = """
import asyncio, multiprocessing, subprocess, sys, threading
COMMAND = [sys.executable, "-S", "child.py"]
"""
RUN = "def answer(q): return subprocess.run(COMMAND, input=q, capture_output=True, text=True).stdout"
ASYNC = """
async def answer(q):
    pipes = {"stdin": -1, "stdout": -1, "stderr": -1}
    child = await asyncio.create_subprocess_exec(*COMMAND, env=dict(os.environ), **pipes)
    return (await child.communicate(q.encode()))[0].decode()
"""
POOL = """
def answer(q):
    with multiprocessing.get_context({!r}).Pool(1) as pool:
        return pool.apply(ask, [q])
"""
LASTING = """
children, lock = [], threading.Lock()
def answer(q):
    with lock:
        children[:] = children or [subprocess.Popen(COMMAND, stdin=-1, stdout=-1, text=True)]
        print(q, file=children[0].stdin, flush=True)
        return children[0].stdout.readline()
"""
FORK = pytest.param(POOL.format("fork"), marks=pytest.mark.skipif(sys.platform != "linux", reason="it forks"))


@pytest.fixture
def env(project, server):
    server.script = numbered()
    project.write("child.py", CHILD)
    return {"OPENAI_BASE_URL": f"{server.url}/v1"}


@pytest.mark.parametrize(
    "code", [RUN, ASYNC, FORK, POOL.format("spawn")], ids=["run", "async", "fork", "spawn"]
)
def test_a_child_s_calls_are_counted_replayed_and_kept_from_going_out(project, server, env, code):
    application(project, server, START + code)
    first, again = project.run(env=env), project.run("--offline", env=env)
    assert (first.code, again.code, spent(first), spent(again)) == (0, 0, (2, 0), (0, 2)), first.text
    assert [len(sample["model_calls"]) for sample in samples_of(first)] == [1, 1]
    application(project, server, START + code, cases=3)
    assert (project.run("--offline", env=env).statuses["c2"], len(server.requests)) == ("error", 2)


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
def test_an_application_can_end_a_child_that_it_forked(project):
    project.write(
        "app.py",
        """
        import multiprocessing, time
        fork = multiprocessing.get_context("fork")
        def work(begun):
            begun.set()
            time.sleep(5)
        def answer(q):
            child = fork.Process(target=work, args=[begun := fork.Event()])
            child.start(), begun.wait(), child.terminate(), child.join()
            return str(child.exitcode)
        """,
    )
    suite = {"python": "app.py:answer", "cases": [{"vars": {"q": "?"}}], "checks": [{"equals": "-15"}]}
    project.write("stillgood.yaml", suite)
    assert project.run().code == 0


def test_a_budget_holds_for_a_child(project, server, env):
    application(project, server, START + RUN.replace("input=q", r'input=f"{q}\n" * 5'), budget={"calls": 3})
    assert (project.run(env=env).code, len(server.requests)) == (3, 3)


@pytest.mark.parametrize("flags", [[], ["--concurrency", "1"]])
def test_a_child_that_outlives_its_sample_goes_on_working(project, server, env, flags):
    application(project, server, START + LASTING, cases=4)
    result = project.run(*flags, env=env)
    assert (result.code, spent(result)) == (0, (4, 0)), result.text
    assert {len(sample.get("model_calls", ())) for sample in samples_of(result)} == {1 if flags else 0}


def test_the_children_of_earlier_code_get_the_other_model_too(project, server, env):
    application(project, server, START + RUN, model="openai:other")
    project.commit()
    application(project, server, START + RUN.replace("input=q", 'input=q + "?"'), model="openai:other")
    server.script = lambda request: "bad" if "?" in request.body["messages"][-1]["content"] else "good"
    assert set(project.run("--against", "main", env=env).statuses.values()) & {"regressed"}
    assert {request.body["model"] for request in server.requests} == {"other"}
