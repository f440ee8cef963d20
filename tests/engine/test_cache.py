"""Nothing is paid for twice, and nothing stale passes."""

import os
import signal
import sqlite3
import threading
import time
from contextlib import closing

import pytest
from support.server import Reply
from support.suites import calls, cases, chat_suite, numbered


def database(project, name="cache"):
    return closing(sqlite3.connect(project.path / ".stillgood" / f"{name}.sqlite", isolation_level=None))


def test_any_change_to_the_request_misses_and_a_new_name_does_not(project, server):
    project.write("s.md", "Be brief.")
    chat_suite(project, server, cases("a"))
    assert calls(project.run()) == (1, 0)
    chat_suite(project, server, [{"id": "renamed", "vars": {"input": "a", "unused": 1}}])
    assert calls(project.run()) == (0, 1)
    changes = [
        {"cases": cases("b")},
        {"model": {"id": "openai-compatible:other"}},
        {"model": {"base_url": f"{server.url}/other"}},
        {"model": {"temperature": 0.5}},
        {"system": "s.md"},
    ]
    for change in changes:
        chat_suite(project, server, **{"cases": cases("a")} | change)
        assert calls(project.run()) == (1, 0), change
    assert project.read(".stillgood/.gitignore") == "*\n"


def test_fresh_ignores_the_cache_and_offline_uses_nothing_else(project, server):
    chat_suite(project, server, cases("a"))
    assert (project.run("--offline").code, server.requests) == (3, [])
    project.run()
    server.script = "bad"
    assert project.run("--offline").code == 0
    assert project.run("--fresh").code == 1
    assert project.run().code == 1


def test_twin_requests_share_one_call(project, server):
    chat_suite(project, server, [{"id": str(n), "vars": {"input": "same"}} for n in range(20)])
    assert calls(project.run()) == (1, 19)
    assert calls(project.run("--fresh")) == (1, 19)


def test_verdicts_are_not_cached(project, server):
    project.write("checks.py", "def ok(output): return True")
    chat_suite(project, server, cases("a"), [{"python": "checks.py:ok"}])
    assert project.run().code == 0
    project.write("checks.py", "def ok(output): return False")
    result = project.run()
    assert (result.code, calls(result)) == (1, (0, 1))


def test_only_the_error_is_asked_again(project, server):
    server.script = lambda request: Reply({"error": "oops"}) if request.prompt == "c" else request.prompt
    chat_suite(project, server, cases("a", "bad", "c"))
    assert project.run("--retries", "0").statuses == {"a": "pass", "bad": "fail", "c": "error"}
    server.script = "fine"
    result = project.run()
    assert (calls(result), result.statuses) == ((1, 2), {"a": "pass", "bad": "fail", "c": "pass"})


def test_a_cached_answer_keeps_its_cost(project, server):
    chat_suite(
        project, server, cases("a"), [{"usd": {"max": 0.001}}], model={"price": {"input": 200, "output": 800}}
    )
    assert project.run().report["usd"] == pytest.approx(0.006)
    again = project.run()
    assert (again.code, again.report["usd"], calls(again)) == (1, 0, (0, 1))


def test_answers_from_unknown_weights_expire_after_14_days(project, server):
    chat_suite(project, server, cases("a"))
    project.run()
    for days, made in ((13, 0), (2, 1)):
        with database(project) as cache:
            cache.execute("UPDATE entries SET expires = expires - ?", (days * 86400,))
        assert calls(project.run())[0] == made


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("sign", ["SIGKILL", "SIGINT", "SIGTERM"])
def test_a_stopped_run_loses_only_the_calls_in_flight(project, server, sign):
    release = threading.Event()

    def script(request):
        if int(request.prompt[1:]) >= 30:
            release.wait(30)
        return "bad" if request.prompt == "c3" else "fine"

    server.script = script
    chat_suite(project, server, numbered(50))
    process = project.start("run", "--concurrency", "4")
    while len(server.requests) < 34 and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(getattr(signal, sign))
    printed, complaints = process.communicate(timeout=20)
    release.set()
    if sign != "SIGKILL":
        assert (process.returncode, complaints) == (1, "")
        assert "interrupted" in printed and "29 passed, 1 failed" in printed
    assert calls(project.run()) == (20, 30)


def test_runs_at_once_share_a_cold_cache(project, server):
    chat_suite(project, server, numbered(200))
    processes = [project.start("run") for _ in range(4)]
    for process in processes:
        printed, complaints = process.communicate(timeout=120)
        assert (process.returncode, complaints, "Could not" in printed) == (0, "", False)
    assert calls(project.run()) == (0, 200)


def test_a_run_that_began_cold_finds_what_a_neighbour_has_saved_since(project, server):
    release = threading.Event()
    server.script = lambda request: "fine" if request.prompt != "c0" or release.wait(30) else "late"
    chat_suite(project, server, numbered(30))
    first = project.start("run", "--concurrency", "1")
    while not server.requests and first.poll() is None:
        time.sleep(0.01)
    assert calls(project.run("-k", "c29")) == (1, 0)
    release.set()
    assert "29 calls made, 1 cached" in first.communicate(timeout=30)[0]


@pytest.mark.parametrize("name", ["cache", "history"])
def test_a_damaged_database_is_set_aside(project, server, name):
    chat_suite(project, server, cases("a"))
    project.run()
    project.write(f".stillgood/{name}.sqlite", b"not a database" * 500)
    result = project.run()
    assert result.code == 0 and "was damaged" in result.text
    assert len(list(project.path.glob(f".stillgood/{name}.sqlite.damaged-*"))) == 1
    assert calls(project.run()) == (0, 1)


def test_a_newer_cache_is_left_untouched(project, server):
    chat_suite(project, server, cases("a"))
    project.run()
    with database(project) as cache:
        cache.execute("PRAGMA user_version = 99")
    before = (project.path / ".stillgood/cache.sqlite").read_bytes()
    result = project.run()
    assert result.code == 2 and "newer stillgood" in result.text
    assert (project.path / ".stillgood/cache.sqlite").read_bytes() == before


def test_a_run_goes_on_where_state_cannot_be_written(project, server):
    chat_suite(project, server, cases("a"))
    project.write("file", "")
    result = project.run(env={"STILLGOOD_DIR": str(project.path / "file" / "state")})
    assert result.code == 0
    assert "Set STILLGOOD_DIR to a writable folder" in result.text


def test_answers_too_many_for_memory_are_reported_whole(project, server):
    server.script = lambda request: f"{request.prompt} é " * 200_000
    chat_suite(project, server, numbered(24))
    result = project.run()
    assert all(case["samples"][0]["output"] == f"{name} é " * 200_000 for name, case in result.cases.items())
    assert len(result.cases) == 24
