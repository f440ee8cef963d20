import asyncio
import runpy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.project import REPOSITORY
from support.server import Reply

from stillgood import NoVerdict, SuiteError, checks, expect


def test_checks_chain_and_a_failure_gives_its_reason():
    expect("A short answer.").words(max=5).contains("SHORT", ignore_case=True).not_matches(r"\d")
    expect({"tags": ["a", "b"]}).items(2, at="$.tags").satisfies(~checks.Keys(["other"]))
    with pytest.raises(AssertionError, match="words: the answer has 3 words, over the limit of 2"):
        expect("A short answer.").words(max=2)
    with pytest.raises(AssertionError, match="not_contains"):
        expect("A short answer.").not_contains(["long", "short"])


def test_text_is_never_a_template():
    expect("{{ 7*7 }} {% x").contains("{{ 7*7 }}").equals("{{ 7*7 }} {% x")
    with pytest.raises(AssertionError):
        expect("49").contains("{{ 7*7 }}")


def test_checks_can_read_the_input_and_the_expected_answer():
    expect("Costs $5", vars={"page": "Only $5"}).grounded().contains("x", when="vars.page == ''")
    expect("It is a bug", expected="bug").label(["bug", "question"])
    with pytest.raises(AssertionError, match="grounded"):
        expect("Costs $6", vars={"page": "Only $5"}).grounded()


def test_reasoning_is_kept_apart_as_in_a_suite():
    expect("<think>Lyon?</think>Paris").equals("Paris").not_contains("Lyon")
    with pytest.raises(AssertionError, match="finished"):
        expect("<think>Lyon?").not_contains("Paris")


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda: expect(None).not_contains("a"), NoVerdict, "None"),
        (lambda: expect("a").not_python(lambda output: 1 / 0), NoVerdict, "ZeroDivisionError"),
        (lambda: expect("a").expr("nothing > 1"), (NoVerdict, SuiteError), "nothing"),
        (lambda: expect("a").contians("a"), AttributeError, "Did you mean `contains`"),
        (lambda: expect("a").words(maxx=1), TypeError, "maxx"),
        (lambda: expect("a").words(), SuiteError, "no bound"),
        (lambda: expect("a").contains(""), SuiteError, "empty"),
        (lambda: expect("a").equals(), SuiteError, "no value"),
        (lambda: expect("a").judge("Is kind."), SuiteError, "none is chosen for you"),
    ],
)
def test_a_mistake_or_a_missing_verdict_is_no_assertion_error(attempt, error, message):
    with pytest.raises(error, match=message) as raised:
        attempt()
    assert not isinstance(raised.value, AssertionError)


def test_a_judge_that_refused_once_is_asked_again(server):
    server.script = Reply({"error": {"message": "Bad key"}}, 401)
    with pytest.raises(NoVerdict):
        expect("Hello", judge_model=server.model).not_judge("Is rude.")
    server.script = '{"reason": "Kind.", "verdict": "fail"}'
    expect("Hello", judge_model=server.model).not_judge("Is rude.")


def test_it_works_in_threads_in_a_loop_and_within_a_check():
    async def nested(output):
        expect(output).equals("a")
        return True

    async def in_a_loop():
        expect("a").python(nested)
        with pytest.raises(AssertionError):
            expect("b").python(nested)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: asyncio.run(in_a_loop()), range(32)))


def test_a_golden_written_after_the_first_look_is_found(tmp_path):
    with pytest.raises(AssertionError, match="no golden"):
        expect("Hello").golden(str(tmp_path), name="greeting")
    (tmp_path / "greeting.txt").write_text("Hello\r\n")
    expect("Hello").golden(tmp_path, name="greeting")


def test_the_stub_for_editors_is_current():
    script = runpy.run_path(str(REPOSITORY / "scripts" / "write_expect_stub.py"))
    assert script["STUB"].read_text(encoding="utf-8") == script["stub"](), "run scripts/write_expect_stub.py"


def test_a_type_checker_accepts_right_use_and_finds_typos(project):
    project.write(
        "use.py",
        """
        from stillgood import Case, Suite, checks, expect, load_prompt

        expect("a").words(max=5).not_contains(["b"], at="$.x").judge("Is kind.")
        Suite(target=str, cases=[Case()], checks=[checks.Equals()], gate={"pass_rate": "95%"}).run(samples=2)
        Suite(target=load_prompt("p.md"), model="openai:x", cases=[], baseline="b.json").accept()
        expect("a").contians("a")
        expect("a").words(maxx=5)
        Suite(target=str, cases=[]).run(sampels=2)
        """,
    )
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", "use.py"]
    found = subprocess.run(command, capture_output=True, text=True).stdout
    assert [line.split(":")[1] for line in found.splitlines() if ": error:" in line] == ["7", "8", "9"], found
