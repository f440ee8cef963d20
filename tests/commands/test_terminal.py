import os
import subprocess
import sys
import time

import pytest
from support.project import clean_environment
from support.suites import cases, chat_suite, numbered


def on_a_terminal(project, **environment):
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "stillgood", "run", "--fresh", "--concurrency", "1"]
    environment = clean_environment(TERM="xterm", **environment)
    with subprocess.Popen(command, cwd=project.path, stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        printed = b""
        try:
            while chunk := os.read(ours, 4096):
                printed += chunk
        except OSError:
            pass  # Linux's way to say that the other end has closed.
    os.close(ours)
    return printed.decode()


def test_progress_and_colour_are_for_terminals_only(project, server):
    server.script = lambda request: time.sleep(0.2) or "bad"
    chat_suite(project, server, numbered(3))
    live = on_a_terminal(project)
    assert "/3 samples" in live and "\x1b[31m" in live
    assert "\x1b[31m" not in on_a_terminal(project, NO_COLOR="1")
    assert "\x1b" not in project.cli("run").text


def test_failures_with_one_cause_are_grouped(project, server):
    server.script = lambda request: f"a bad answer to {request.prompt}"
    chat_suite(project, server, numbered(30))
    text = project.cli("run").text
    assert text.count("not_contains: failed in 30 cases") == 1
    for shown in ("input │ c0", "answer │ a bad answer to c0", 'contains "bad"', "and 25 more"):
        assert shown in text
    assert text.splitlines()[-1].startswith(
        "FAILED: 0 passed, 30 failed of 30 · 30 calls made, 0 cached · 450 tokens"
    )
    assert "answer to c29" in project.cli("run", "-v").text


def test_a_classifier_gets_accuracy_and_a_confusion_matrix(project):
    project.write("c.csv", "id,response,expected\n1,bug,bug\n2,Bug.,Bug\n3,billing,bug\n4,dunno,billing\n")
    project.suite(output="{{ response }}", cases="c.csv", checks=[{"label": ["bug", "billing"]}])
    lines = [line.split() for line in project.cli("run").text.splitlines()]
    start = lines.index(["label", "accuracy", "50%", "(2/4)"])
    assert lines[start + 1][-3:] == ["billing", "bug", "(unclear)"]
    assert lines[start + 2 : start + 4] == [["billing", "·", "·", "1"], ["bug", "1", "2", "·"]]


def test_an_answer_cannot_drive_the_terminal_or_the_log(project, server):
    server.script = "bad \x1b[2J\x9b1m\r::error::x\n  ::stop-commands::y ##[group]z \u202e"
    chat_suite(project, server, cases("::warning::id"))
    text = project.cli("run").text
    assert not set(text) & set("\x1b\x9b\r\u202e") and "##[" not in text
    assert not [line for line in text.splitlines() if line.lstrip().startswith("::")]


def test_the_log_is_masked_under_ci_even_where_a_reason_cuts_the_answer(project, server):
    secret = "ghp_" + "Zq7x" * 9
    server.script = lambda request: f"{'x ' * int(request.prompt.split()[0])}{secret} bad"
    checks = [
        {"equals": "fine"},
        {"not_contains": "bad"},
        {"starts_with": "y"},
        {"ends_with": "y"},
        {"matches": "^y"},
    ]
    chat_suite(project, server, cases(*(f"{n} ann.lee@corp-mail.com" for n in range(0, 60, 3))), checks)
    assert secret in project.cli("run").text
    text = project.cli("run", "-v", env={"CI": "true"}).text
    assert "Zq7x" not in text and "ann.lee" not in text


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_any_text_works_under_any_locale(project, server, encoding):
    project.write("c.csv", "input\nПривет 你好 🙂 bad\n")
    chat_suite(project, server, "c.csv")
    locale = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0", "PYTHONIOENCODING": encoding}
    result = project.cli("run", "--report", "r.json", env=locale)
    assert result.code == 1 and "FAILED" in result.text
    assert server.requests[0].prompt == "Привет 你好 🙂 bad"
    assert "Привет 你好 🙂" in project.read("r.json")
