"""What `expect` gets from pytest: goldens, a judge, and the sample's index."""

import json
import shutil

PASSED = json.dumps({"reason": "Fine.", "verdict": "pass"})
UPDATE = "--stillgood-update"


def files(project, folder):
    found = (path for path in (project.path / folder).rglob("*") if path.is_file())
    return {path.relative_to(project.path / folder).as_posix(): path.read_bytes() for path in found}


def test_three_hundred_goldens_are_the_same_bytes_under_four_workers(project):
    project.write(
        "test_it.py",
        """
        import os, pytest
        from stillgood import expect

        NAMES = [*map(str, range(145)), "Case", "case", "a/b", "../up", "x:y"]

        @pytest.mark.parametrize("name", NAMES)
        def test_plain(name):
            expect(f"Привет {name}{os.environ.get('END', '')}").golden("expected")

        @pytest.mark.stillgood
        @pytest.mark.parametrize("name", NAMES)
        def test_marked(name):
            expect({"name": name}).golden("expected")
        """,
    )
    missing = project.pytest("-x")
    assert missing.code == 1 and "`pytest --stillgood-update` writes it" in missing.text
    assert "Wrote 300 goldens" in project.pytest(UPDATE).text
    serial = files(project, "expected")
    assert len(serial) == 300 and serial["test_it.test_plain[7].md"] == "Привет 7\n".encode()
    shutil.rmtree(project.path / "expected")
    assert project.pytest(UPDATE, "-n4").code == 0
    assert files(project, "expected") == serial
    assert project.pytest(env={"END": "\n"}).code == 0
    assert project.pytest("-x", env={"END": "!"}).code == 1


def test_only_a_test_that_passes_writes_its_goldens(project):
    project.write(
        "test_it.py",
        """
        import pytest
        from stillgood import expect

        LEAK = "Write to ann.lee@mailbox.org"

        def test_two():
            expect("one").golden("expected")
            expect("two").golden("expected")
            expect("three").golden("expected", name="third")
        def test_critical(): expect(LEAK).golden("expected").no_pii()
        def test_empty(): expect("").golden("expected")
        def test_swallowed():
            with pytest.raises(AssertionError):
                expect(LEAK).golden("expected").no_pii()

        ANSWERS = iter(["Fine", LEAK])

        @pytest.mark.stillgood(samples=2)
        def test_critical_later(): expect(next(ANSWERS)).golden("expected").no_pii()
        """,
    )
    assert project.pytest(UPDATE).named("passed") == ["test_swallowed", "test_two"]
    assert files(project, "expected") == {
        "test_it.test_two.md": b"one\n",
        "test_it.test_two-2.md": b"two\n",
        "third.md": b"three\n",
    }


def test_two_answers_for_one_golden_are_refused(project):
    project.write(
        "test_it.py",
        """
        from stillgood import expect
        def test_a(): expect("a").golden("expected", name="same")
        def test_b(): expect("b").golden("expected", name="same")
        """,
    )
    result = project.pytest(UPDATE)
    assert (result.code, files(project, "expected")) == (1, {}) and "would both be `same`" in result.text
    assert result.named("failure") == ["run"]


def test_a_collected_suites_goldens_are_updated(project):
    cases = [{"id": "fine", "vars": {"a": "Hello"}}, {"id": "leak", "vars": {"a": "ann.lee@mailbox.org"}}]
    project.suite(output="{{ a }}", cases=cases, checks=[{"golden": "expected"}, "no_pii"])
    assert project.pytest("--stillgood", UPDATE, "-n2").junit == {"fine": "passed", "leak": "failure"}
    assert files(project, "expected") == {"fine.md": b"Hello\n"}


JUDGED = """
    import pytest
    from stillgood import expect

    @pytest.mark.stillgood(samples=SAMPLES)
    @pytest.mark.parametrize("n", range(TESTS))
    def test_it(n):
        expect("Thanks for waiting.").judge("Is polite.")
"""


def judged(project, server, samples=1, tests=1):
    server.script = PASSED
    project.ini(f"stillgood_judge_model = {{id: 'openai-compatible:judge', base_url: '{server.url}/v1'}}")
    project.write("test_it.py", JUDGED.replace("SAMPLES", str(samples)).replace("TESTS", str(tests)))


def test_eight_tests_with_one_request_on_a_cold_cache_give_one_summary(project, server):
    judged(project, server, tests=8)
    result = project.pytest("-n4", report=True)
    assert (result.code, result.report["notes"]) == (0, [])
    assert result.text.count("STILL GOOD") == 1 and "locked" not in result.text
    calls = result.report["judge_calls"]
    assert calls["made"] == len(server.requests) <= 4 and calls["made"] + calls["cached"] == 8


def test_each_sample_is_judged_afresh_and_cached_for_the_next_run(project, server):
    judged(project, server, samples=3)
    assert "3 calls made, 0 cached" in project.pytest().text
    assert "0 calls made, 3 cached" in project.pytest("--stillgood-offline").text
    assert "3 calls made, 0 cached" in project.pytest("--stillgood-fresh").text


def test_an_unmarked_tests_judge_calls_are_in_the_summary(project, server):
    judged(project, server)
    project.write("test_it.py", "from stillgood import expect\ndef test_it(): expect('Hi').judge('Greets.')")
    assert "1 call made, 0 cached · 15 tokens" in project.pytest("-n2").text


def test_an_unreadable_or_missing_judge_is_never_forgiven(project, server):
    judged(project, server)
    project.write("test_ok.py", "import pytest\n@pytest.mark.stillgood\ndef test_ok(): pass")
    server.script = "I cannot grade this"
    unreadable = project.pytest("--stillgood-pass-rate=50%")
    assert unreadable.code == 1 and "NoVerdict" in unreadable.text
    project.ini()
    missing = project.pytest("--stillgood-pass-rate=50%")
    assert missing.code == 1 and "set `stillgood_judge_model`" in missing.text
