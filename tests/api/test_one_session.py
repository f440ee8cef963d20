"""A user's own code reaches a model through the session of the run that it is part of."""

import asyncio
import gc
import json
import signal
import sqlite3
import sys
import time
from contextlib import closing
from itertools import count

import pytest

from stillgood import Case, Conversation, Suite, checks, expect, load

APPROVAL = json.dumps({"reason": "Fine.", "verdict": "pass"})

CHECKS = {
    "plain": """
        def check(output):
            ask(output)
            return True
    """,
    "async": """
        async def check(output):
            ask(output)
            return True
    """,
    "in a pool": """
        from concurrent.futures import ThreadPoolExecutor
        pool = ThreadPoolExecutor(1)
        def check(output):
            return bool(pool.submit(ask, output).result())
    """,
    "in a thread": """
        from concurrent.futures import Future
        from threading import Thread
        def check(output):
            done = Future()
            def work():
                try:
                    done.set_result(ask(output))
                except Exception as error:
                    done.set_exception(error)
            Thread(target=work).start()
            return bool(done.result())
    """,
    "async within async": """
        async def inner(output):
            return bool(ask(output))
        async def check(output):
            return bool(expect(output).python(inner))
    """,
}


@pytest.fixture
def judged(project, server):
    """Writes a suite of three recorded answers, whose `python` check asks a judge."""
    server.script = approve

    def write(style, **keys):
        project.write("rules.py", CHECKS[style])
        head = "from stillgood import expect\n"
        head += f"def ask(text): return expect(text, judge_model={server.model}).judge('It is polite.')\n"
        project.write("rules.py", head + project.read("rules.py"))
        cases = [{"id": f"c{number}", "vars": {"reply": f"Hello {number}"}} for number in range(3)]
        project.suite(output="{{ reply }}", cases=cases, checks=[{"python": "rules.py:check"}], **keys)

    return write


def approve(request):
    return APPROVAL


@pytest.mark.parametrize("style", CHECKS)
def test_a_judge_inside_a_check_obeys_offline_and_is_counted(project, server, judged, style):
    judged(style)
    offline = project.run("--offline")
    assert (offline.code, server.requests) == (3, [])
    live = project.run()
    assert live.code == 0, live.text
    assert live.report["calls"]["made"] == live.report["judge_calls"]["made"] == len(server.requests) == 3
    again = project.run("--offline")
    assert (again.code, again.report["calls"]["cached"], len(server.requests)) == (0, 3, 3)


@pytest.mark.parametrize("calls", [0, 2])
def test_a_judge_inside_a_check_obeys_the_budget(project, server, judged, calls):
    judged("plain", budget={"calls": calls})
    assert (project.run().code, len(server.requests)) == (3, calls)


def test_a_judge_inside_a_check_class_is_part_of_the_run(project, server):
    server.script = approve

    class Polite(checks.Check):
        key = "polite"

        def test(self, answer):
            return checks.Finding(bool(expect(answer.text, judge_model=server.model).judge("It is polite.")))

    keys = {"target": lambda: "Hello", "cases": [Case()], "checks": [Polite()]}
    assert Suite(**keys, budget={"calls": 1}).run().verdict == "undecided"
    assert not server.requests
    assert Suite(**keys).run().judge_calls.made == len(server.requests) == 1


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_a_conversation_inside_a_target_gives_independent_samples(project, server, kind):
    numbers = count()
    server.script = lambda request: f"Answer {next(numbers)}"
    project.write(
        "app.py",
        f"import stillgood\n{kind} reply(): return stillgood.Conversation({server.model}).say('Hi').text",
    )
    project.suite(python="app.py:reply", cases=[{"id": "hi"}], checks=[{"contains": "Answer"}])

    def run(*flags):
        result = project.run("--samples", 10, *flags)
        answers = {sample["output"] for sample in result.cases["hi"]["samples"]}
        return len(answers), result.report["calls"]["made"], result.report["calls"]["cached"]

    assert (run(), len(server.requests)) == ((10, 10, 0), 10)
    assert (run(), len(server.requests)) == ((10, 0, 10), 10)
    assert (run("--fresh"), len(server.requests)) == ((10, 10, 0), 20)


def test_a_dollar_budget_does_not_stall_a_conversation_inside_a_target(project, server):
    server.script = lambda request: "Hello" if request.prompt == "Hi" else APPROVAL
    model = server.model | {"price": {"input": 1, "output": 1}}
    suite = Suite(
        target=lambda: Conversation(model).say("Hi").text,
        cases=[Case()],
        checks=[checks.Judge("It is fine.")],
        judge_model=model,
        budget={"usd": 1},
    )
    suite.run(samples=3, timeout=20).assert_good()


def test_an_async_target_may_ask_while_it_shares_the_callers_loop(project, server):
    async def main():
        loop = asyncio.get_running_loop()

        async def reply():
            assert asyncio.get_running_loop() is loop
            return Conversation(server.model).say("Hi").text

        return await Suite(target=reply, cases=[Case()], checks=[checks.Equals("Hi")]).arun(samples=2)

    run = asyncio.run(main())
    assert (run.verdict, run.calls.made, len(server.requests)) == ("pass", 2, 2)


def test_a_worker_that_serves_many_samples_cannot_escape_the_run(project, server):
    project.write(
        "rules.py",
        f"""
        import queue, threading
        from stillgood import Conversation

        jobs, together = queue.Queue(), threading.Barrier(2)

        def serve():
            while reply := jobs.get():
                try:
                    reply.put(Conversation({server.model}).say("Hi").text)
                except Exception as error:
                    reply.put(str(error))

        threading.Thread(target=serve, daemon=True).start()

        def check(output):
            together.wait()
            jobs.put(reply := queue.Queue())
            said = reply.get()
            together.wait()
            return False, said
        """,
    )
    cases = [{"vars": {"reply": text}} for text in "ab"]
    project.suite(output="{{ reply }}", cases=cases, checks=[{"python": "rules.py:check"}])
    assert "serves several samples" in project.run("--offline").text
    assert not server.requests


def page_after(project):
    assert project.cli("view", "--no-open", "-o", "page.html").code == 0
    return json.loads(project.read(".stillgood/last-run.json"))["suites"]


def test_view_shows_the_last_run_of_python_and_of_each_tool(project, server):
    server.script = lambda request: "good" if "Be good." in request.prompt else "bad"
    project.write("p.md", "Be good.\n{{ q }}")
    project.write("other.md", "Be other.\n{{ q }}")
    project.suite(
        prompt="p.md", model=server.model, cases=[{"vars": {"q": "a"}}], checks=[{"equals": "good"}]
    )
    assert load("stillgood.yaml").run()
    assert page_after(project)[0]["verdict"] == "pass"
    project.cli("compare", "--prompt", "other.md")
    assert [suite["comparison"]["prompt"] for suite in page_after(project)] == ["p.md", "other.md"]
    assert "other.md" not in project.cli("history").text
    project.cli("coverage")
    assert page_after(project)[0]["coverage"]
    project.cli("accept")
    project.write("p.md", "Be bad.\n{{ q }}")
    project.cli("blame")
    assert page_after(project)[0]["blame"]["guilty"]


def test_review_offers_no_answer_of_another_variant(project, server):
    project.write("p.md", "{{ q }}")
    project.write("other.md", "Other {{ q }}")
    project.suite(
        prompt="p.md", model=server.model, cases=[{"id": "a", "vars": {"q": "a"}}], checks=[{"golden": "g"}]
    )
    assert project.run("--update").code == 0
    project.cli("compare", "--prompt", "other.md", "--prompt", "p.md")
    assert "Nothing to review" in project.cli("review", stdin="a\n").text
    assert project.read("g/a.md") == "a\n"


def test_async_code_and_check_classes_may_use_what_the_main_thread_opened(project):
    with closing(sqlite3.connect(":memory:")) as database:

        async def reply():
            return str(database.execute("SELECT 7").fetchone()[0])

        class Known(checks.Check):
            key = "known"

            def test(self, answer):
                return checks.Finding(database.execute("SELECT ? = '7'", [answer.text]).fetchone() == (1,))

        Suite(target=reply, cases=[Case()], checks=[Known()]).run().assert_good()


def test_an_async_target_that_blocks_is_not_charged_for_the_others(project):
    async def reply():
        time.sleep(0.1)
        return "Hello"

    began = time.perf_counter()
    suite = Suite(target=reply, cases=[Case()], checks=[checks.Equals("Hello")])
    run = suite.run(samples=16, concurrency=8, timeout=0.5)  # Half wait for a place in the lane, too.
    run.assert_good()
    assert sum(sample.seconds for sample in run.suites[0].cases[0].samples) < time.perf_counter() - began


def test_an_exit_in_a_task_is_an_error_of_its_sample(project):
    async def leave():
        sys.exit(0)

    async def reply():
        return await asyncio.create_task(leave())

    run = Suite(target=reply, cases=[Case()], checks=[checks.Equals("Hello")]).run()
    assert run.verdict == "undecided" and "SystemExit" in run.suites[0].cases[0].samples[0].error


def test_ctrl_c_within_async_code_ends_the_run_and_spares_the_next(project):
    async def interrupted():
        signal.raise_signal(signal.SIGINT)

    async def reply():
        return "Hello"

    keys = {"cases": [Case()], "checks": [checks.Equals("Hello")]}
    with pytest.raises(KeyboardInterrupt):
        Suite(target=interrupted, **keys).run()
    Suite(target=reply, **keys).run().assert_good()


def test_a_run_leaves_the_garbage_collector_as_it_was(project):
    def inner():
        return Suite(target=lambda: "Hello", cases=[Case()], checks=[checks.Equals("Hello")]).run().verdict

    before = gc.get_threshold()
    Suite(target=inner, cases=[Case()], checks=[checks.Equals("pass")]).run().assert_good()
    assert gc.get_threshold() == before


def test_ctrl_c_begins_none_of_the_async_calls_that_were_waiting(project):
    begun = []

    async def reply():
        begun.append(True)
        time.sleep(0.05)  # The others line up meanwhile.
        if len(begun) == 2:
            signal.raise_signal(signal.SIGINT)
        return "Hello"

    with pytest.raises(KeyboardInterrupt):
        Suite(target=reply, cases=[Case()], checks=[checks.Equals("Hello")]).run(samples=8)
    assert len(begun) == 2
