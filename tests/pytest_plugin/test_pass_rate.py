import pytest

HUNDRED = """
    import os, pytest

    @pytest.mark.stillgood
    @pytest.mark.parametrize("n", range(100))
    def test_model(n):
        assert n >= int(os.environ["FAILING"]), "a bad answer"

    def test_plain():
        pass
"""
RATE = "--stillgood-pass-rate=95%"


@pytest.mark.parametrize("workers", ["0", "2"])
def test_four_failures_in_a_hundred_are_tolerated_and_six_are_not(project, workers):
    project.write("test_it.py", HUNDRED)
    good = project.pytest(RATE, "-n", workers, env={"FAILING": "4"}, report=True)
    assert (good.code, good.counts) == (0, {"passed": 97, "tolerated": 4})
    assert (len(good.named("skipped")), good.named("failure"), len(good.junit)) == (4, [], 101)
    assert "a bad answer" in good.xml and "test_model[3]" in good.text
    assert good.text.count("STILL GOOD: 96 passed, 4 failed of 100") == 1
    assert (good.report["verdict"], good.report["suites"][0]["pass_rate"]) == ("pass", 0.96)

    bad = project.pytest(RATE, "-n", workers, env={"FAILING": "6"}, report=True)
    assert (bad.code, bad.counts, bad.report["verdict"]) == (1, {"failed": 6, "passed": 95}, "fail")
    assert bad.named("failure") == [f"test_model[{n}]" for n in range(6)]
    assert bad.xml.count("<testcase ") == 101
    assert "The pass rate is 94%, below the bar of 95%." in bad.xml

    assert len(project.pytest("--lf", env={"FAILING": "0"}).junit) == 6


def test_the_bar_itself_is_met_and_without_one_every_test_must_pass(project):
    project.write("test_it.py", HUNDRED)
    assert project.pytest(RATE, "-x", env={"FAILING": "5"}).code == 0
    assert project.pytest("-x", env={"FAILING": "5"}).counts == {"failed": 1}


@pytest.mark.parametrize("workers", ["0", "2"])
def test_only_a_marked_tests_own_failures_are_forgiven(project, workers):
    project.write(
        "test_it.py",
        """
        import json, unittest, pytest
        from stillgood import expect

        marked = pytest.mark.stillgood

        @marked
        @pytest.mark.parametrize("n", range(30))
        def test_fine(n): pass

        @marked
        def test_yes_assert(): assert 1 == 2
        @marked
        def test_yes_fail(): pytest.fail("no")
        @marked
        def test_yes_expect(): expect("a").equals("b")
        @marked
        def test_yes_raises():
            with pytest.raises(KeyError): pass
        @marked(fails_on=json.JSONDecodeError)
        def test_yes_listed(): json.loads("{")
        @marked
        def test_yes_group(): raise ExceptionGroup("tasks", [AssertionError("no")])

        def test_no_unmarked(): assert False
        @marked(critical=True)
        def test_no_critical(): assert False
        @marked
        def test_no_critical_check(): expect("write to ann.lee@mailbox.org").no_pii()
        @marked
        def test_no_crash(): json.loads("{")
        @marked(fails_on=Exception)
        def test_no_verdict(): expect("a").python(lambda output: 1 / 0)
        @marked
        async def test_no_async_plugin(): pass
        @marked
        def test_no_subtest(subtests):
            with subtests.test(): assert False
        @marked
        @pytest.mark.xfail(strict=True)
        def test_no_strict_xpass(): pass

        @pytest.fixture
        def broken(): assert False
        @pytest.fixture
        def leaky():
            yield
            assert False
        @marked
        def test_no_setup(broken): pass
        @marked
        def test_no_teardown(leaky): pass
        @marked
        def test_no_late_fixture(request): request.getfixturevalue("broken")
        @marked
        class Old(unittest.TestCase):
            def setUp(self): assert False
            def test_no_set_up(self): pass
        """,
    )
    result = project.pytest("--stillgood-pass-rate=50%", "-n", workers, report=True)
    red = result.named("failure") + result.named("error")
    assert sorted(red) == sorted(name for name in result.junit if name.startswith("test_no_"))
    assert len(red) == 12
    assert result.named("skipped") == sorted(name for name in result.junit if name.startswith("test_yes_"))
    assert (result.code, result.counts["tolerated"]) == (1, 6)
    assert "ann.lee@" not in result.xml


def test_one_crash_within_the_rate_is_not_green_anywhere(project):
    project.write("test_it.py", HUNDRED.replace("assert n >=", "assert 1 / n and n >="))
    result = project.pytest(RATE, env={"FAILING": "0"}, report=True)
    assert (result.code, result.report["verdict"], result.named("failure")) == (
        1,
        "undecided",
        ["test_model[0]"],
    )


def test_a_collection_error_or_a_dead_worker_is_not_forgiven(project):
    project.write(
        "test_it.py", HUNDRED.replace("assert n >=", "assert n != 50 or os._exit(1)\n        assert n >=")
    )
    died = project.pytest(RATE, "-n", "2", env={"FAILING": "0"}, report=True)
    assert (died.code, died.report["verdict"]) == (1, "undecided")
    project.write("test_it.py", HUNDRED)
    project.write("test_broken.py", "import nowhere")
    assert project.pytest(RATE, "--continue-on-collection-errors", env={"FAILING": "1"}).code == 1


def test_an_adopted_marker_and_ini_defaults(project):
    project.ini(
        "markers = llm",
        "stillgood_markers = llm",
        "stillgood_pass_rate = 0.5",
        "stillgood_fails_on = JSONDecodeError",
    )
    project.write(
        "conftest.py",
        """
        def pytest_collection_modifyitems(items):
            for item in items:
                if "late" in item.name:
                    item.add_marker("llm")
        """,
    )
    project.write(
        "test_it.py",
        """
        import json, pytest

        @pytest.mark.llm("slow", provider="any")
        @pytest.mark.parametrize("text", ["1", "2", "{"])
        def test_parses(text): json.loads(text)
        def test_late(): assert False
        @pytest.mark.llm
        @pytest.mark.skip
        def test_skipped(): pass
        def test_plain(): pass
        """,
    )
    assert project.pytest().counts == {"passed": 3, "skipped": 1, "tolerated": 2}
    assert project.pytest("-k", "plain").code == 0
    asked = project.pytest("-k", "plain or skipped", RATE)
    assert asked.code == 5 and "nothing was judged" in asked.text


@pytest.mark.parametrize(
    ("marker", "flag", "message"),
    [
        ("", "--stillgood-pass-rate=95", "Write 95% or 0.95"),
        ("", "--stillgood-pass-rate=", "is not a rate"),
        ("", "--stillgood-report=out.doc", "cannot write a report"),
        ("sampels=3", "-n2", "test_it.py::test_it: unknown option `sampels`. Did you mean `samples`?"),
        ("samples=2, passes=3", "-q", "`passes` must be"),
        ("samples=2, passes=1, critical=True", "-q", "must pass every sample"),
    ],
)
def test_bad_options_are_refused_before_any_test_runs(project, marker, flag, message):
    project.write(
        "test_it.py", f"import pytest\n@pytest.mark.stillgood({marker})\ndef test_it(): open('ran', 'w')"
    )
    result = project.pytest(flag)
    assert result.code == 4 and message in result.text
    assert not (project.path / "ran").exists()


def test_every_report_format_is_written(project):
    project.write("test_it.py", HUNDRED)
    names = [f"out.{suffix}" for suffix in ("json", "xml", "md", "html", "csv")]
    result = project.pytest(RATE, *(f"--stillgood-report={name}" for name in names), env={"FAILING": "6"})
    assert result.code == 1
    assert all(project.read(name) for name in names)
    assert "a bad answer" in project.read("out.md")


def test_an_unrelated_project_is_left_alone(project):
    project.cold = True
    project.write(".env", "FROM_DOTENV=1")
    project.write("stillgood.yaml", "not: a suite")
    project.write(
        "conftest.py",
        """
        import os, sys

        def pytest_unconfigure():
            loaded = {name for name in sys.modules if name.partition(".")[0] in ("stillgood", "msgspec")}
            ends = ".pytest_plugin .pytest_plugin.hooks .api .api.running_test .calls .calls.context"
            light = {"stillgood", *("stillgood" + end for end in ends.split())}
            assert loaded == light and "FROM_DOTENV" not in os.environ
        """,
    )
    project.write(
        "no_network.py",
        """
        import sys

        def audit(event, _):
            assert event not in ("socket.connect", "socket.getaddrinfo")

        sys.addaudithook(audit)
        """,
    )
    project.write("test_it.py", "def test_it(): pass")
    before = {path.name for path in project.path.iterdir()}
    result = project.pytest("-q", "-p", "no_network", "-p", "no:cacheprovider")
    assert result.code == 0 and "stillgood" not in result.text.replace(str(project.path), "")
    assert {path.name for path in project.path.iterdir()} - before <= {"junit.xml", "__pycache__"}


def test_the_summary_stays_readable_on_an_ascii_console(project):
    project.write("test_it.py", HUNDRED.replace("a bad answer", "Привет"))
    result = project.pytest(RATE, env={"FAILING": "1", "PYTHONIOENCODING": "ascii"})
    assert result.code == 0 and "\nSTILL GOOD: 99 passed, 1 failed of 100 | " in result.text


def test_a_misspelt_flag_leaves_no_earlier_report(project):
    project.write("test_it.py", "import pytest\n@pytest.mark.stillgood\ndef test_it(): pass")
    assert project.pytest("--stillgood-report=r.md").code == 0
    assert project.pytest("--stillgood-report=r.md", "--stilgood-fresh").code == 4
    assert not (project.path / "r.md").exists()
