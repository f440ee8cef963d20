"""What counts as evidence for a marked test, and what may not hide it."""

import pytest

ROWS = """
    import pytest

    @pytest.mark.stillgood
    @pytest.mark.parametrize("row", {})
    def test_it(row):
        assert row["good"]
"""


def test_a_new_row_costs_the_others_no_standing_and_a_lost_one_must_be_accepted(project):
    project.write("test_it.py", ROWS.format([{"good": 1}, {"good": 0}]))
    project.pytest("--stillgood-accept")
    project.write("test_it.py", ROWS.format([{"good": 2}, {"good": 1}, {"good": 0}]))
    assert project.pytest().code == 0
    project.write("test_it.py", ROWS.format([{"good": 1}]))
    result = project.pytest()
    assert result.code == 1 and "must be accepted" in result.text


@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_baselined_test_that_skips_leaves_ci_undecided(project, workers):
    skipping = "        import os; os.environ.get('KEY') or row['good'] == 1 or pytest.skip('no key')\n"
    project.write("test_it.py", ROWS.format([{"good": 1}, {"good": 2}]) + skipping)
    project.pytest("--stillgood-accept", env={"KEY": "1"})
    assert project.pytest("-n", workers).code == 0
    result = project.pytest("-n", workers, env={"CI": "true"})
    assert result.code == 1 and "UNDECIDED" in result.text


@pytest.mark.parametrize(
    ("answer", "code"), [("Her card is 4539 1488 0343 6467", 1), ("It is far too long", 0)]
)
def test_a_tolerated_failure_hides_no_critical_check_after_it(project, answer, code):
    project.write(
        "test_it.py",
        f"""
        import pytest
        from stillgood import expect

        @pytest.mark.stillgood
        @pytest.mark.parametrize("answer", ["No.", {answer!r}])
        def test_it(answer):
            expect(answer).words(max=3).no_pii()
        """,
    )
    assert project.pytest("--stillgood-pass-rate=50%").code == code


def test_an_empty_answer_fails_unless_it_is_asked_for(project):
    project.write(
        "test_it.py",
        """
        from stillgood import expect

        def test_swallowed(): expect(" ").not_contains("sorry").words(max=80)
        def test_meant(): expect("").equals("").not_contains("sorry")
        """,
    )
    assert project.pytest().named("failure") == ["test_swallowed"]


def test_a_wide_fixture_s_unlucky_answer_is_asked_for_again_but_a_client_is_kept(project):
    project.write(
        "test_it.py",
        """
        import itertools, os, pytest
        from log import log

        ASKED = itertools.count()

        @pytest.fixture(scope="module")
        def client():
            log("client")
            return object()

        @pytest.fixture(scope="module")
        def answer(client):
            log("answer")
            return "bad" if next(ASKED) == 0 and "UNLUCKY" in os.environ else "good"

        @pytest.mark.stillgood
        @pytest.mark.parametrize("n", range(5))
        def test_it(answer, n):
            assert answer == "good"
        """,
    )
    project.pytest("--stillgood-accept")
    lines = project.lines("log.txt")
    assert lines.count("client") == 1 and lines.count("answer") >= 30
    assert project.pytest(env={"UNLUCKY": "1"}).code == 0


def test_a_mark_hides_no_test_that_is_gone(project):
    project.write("test_it.py", ROWS.format([{"good": 1}, {"good": 2}]))
    project.pytest("--stillgood-accept")
    assert project.pytest("-m", "not stillgood").code == pytest.ExitCode.NO_TESTS_COLLECTED
    project.write("test_it.py", ROWS.format([{"good": 1}]))
    assert project.pytest("-k", "test_it").code == 0
    assert (project.pytest("-m", "stillgood").code, project.pytest("-m", "not slow").code) == (1, 1)
    project.pytest("-m", "not slow", "--stillgood-accept")
    assert project.pytest().code == 0


def test_a_file_that_is_quietly_left_uncollected_leaves_ci_undecided(project):
    project.write("test_it.py", ROWS.format([{"good": 1}]))
    project.write("test_more.py", ROWS.format([{"good": 2}]))
    project.pytest("--stillgood-accept")
    assert project.pytest("--ignore", "test_more.py", env={"CI": "true"}).code == 0
    assert project.pytest("test_it.py", env={"CI": "true"}).code == 0
    project.write("conftest.py", "collect_ignore = ['test_more.py']")
    result = project.pytest("-m", "stillgood", env={"CI": "true"})
    assert result.code == 1 and "UNDECIDED" in result.text
    project.write("conftest.py", "collect_ignore = ['test_it.py', 'test_more.py']")
    project.write("test_unit.py", "def test_unit(): pass")
    assert project.pytest(env={"CI": "true"}).code == 0


def test_a_suite_file_that_goes_missing_is_an_error(project):
    suite = {"output": "{{ a }}", "cases": [{"vars": {"a": "fine"}}], "checks": ["no_pii"]}
    project.write("stillgood.yaml", suite)
    file = project.write("more/b.stillgood.yaml", suite)
    project.cli("accept")
    assert project.pytest("--stillgood").code == 0
    file.unlink()
    assert "has no suite" in (result := project.pytest("--stillgood")).text and result.code == 2
    file.with_name("b.baseline.json").unlink()
    project.write("more/b.stilgood.yaml", suite)
    assert "never run" in (result := project.pytest("--stillgood")).text and result.code == 2
