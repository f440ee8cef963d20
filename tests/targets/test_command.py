import json
import socket
import sys

import pytest
from support.suites import calls, cases

PROGRAM = """
    import json, sys, time
    given = json.loads(sys.stdin.buffer.read())
    match given["input"]:
        case "crashes": sys.exit("no database")
        case "silent": pass
        case "hangs": time.sleep(600)
        case "floods":
            while True: print("x" * 1_000_000)
        case _: print(json.dumps([given, sys.argv[1]]))
"""


def suite(project, *inputs, **keys):
    project.write("sub/app.py", PROGRAM)
    command = [sys.executable, "app.py", "$HOME; *"]
    project.write(
        "sub/stillgood.yaml",
        {"command": command, "cases": cases(*inputs), "checks": [{"not_contains": "bad"}], **keys},
    )


def test_variables_go_in_as_json_and_no_shell_reads_them(project):
    suite(project, "$(echo é); 'x'")
    result = project.run()
    (case,) = result.cases.values()
    assert json.loads(case["samples"][0]["output"]) == [{"input": "$(echo é); 'x'"}, "$HOME; *"]


def test_a_program_that_gives_no_answer_is_an_error(project):
    broken = ["crashes", "silent", "hangs", "floods"]
    suite(project, "fine", *broken)
    result = project.run("--timeout", "3", "--retries", "0")
    assert (result.code, result.statuses) == (3, {"fine": "pass"} | dict.fromkeys(broken, "error"))
    assert "exited with 1: no database" in result.text and "more than 16 MB" in result.text
    assert "Exception ignored" not in result.text


@pytest.mark.skipif(sys.platform == "win32", reason="it has no process groups")
def test_a_program_does_not_outlive_a_killed_run(project):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        code = f"import socket; input(); socket.create_connection({listener.getsockname()}).recv(1)"
        suite(project, "fine", command=[sys.executable, "-c", code])
        listener.settimeout(60)
        with project.start("run") as run, listener.accept()[0] as program:
            run.kill()
            program.settimeout(60)
            assert program.recv(1) == b""


def test_it_is_cached_only_on_request(project):
    suite(project, "fine")
    assert [calls(project.run()) for _ in range(2)] == [(1, 0), (1, 0)]
    suite(project, "fine", cache=True)
    assert [calls(project.run()) for _ in range(2)] == [(1, 0), (0, 1)]


def test_a_missing_program_is_a_suite_error(project):
    project.suite(command=["node app.js"], cases=cases("a"), checks=["json"])
    result = project.run()
    assert result.code == 2 and "give each argument as an item" in result.text


@pytest.mark.skipif(sys.platform == "win32", reason="it has no /dev/stdin")
def test_a_program_may_open_its_streams_by_name(project):
    suite(project, "fine", command=["sh", "-c", "cat /dev/stdin > /dev/stdout"])
    assert project.run().statuses == {"fine": "pass"}
