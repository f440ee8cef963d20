def test_each_sample_has_fresh_function_fixtures_and_keeps_wider_ones(project):
    project.write(
        "test_it.py",
        """
        import pytest
        from log import log

        @pytest.fixture(scope="module")
        def wide():
            log("open")
            yield
            log("close")

        @pytest.fixture
        def narrow(wide):
            log("up")
            yield []
            log("down")

        class TestIt:
            @pytest.mark.stillgood(samples=3)
            def test_it(self, narrow, tmp_path, capsys, caplog, record_property):
                assert not narrow and not vars(self) and not list(tmp_path.iterdir())
                narrow.append(1)
                self.used = True
                (tmp_path / "file").touch()
                record_property("seen", 1)
                log("run")
        """,
    )
    project.write("test_next.py", "from log import log\ndef test_next(): log('next')")
    result = project.pytest()
    assert result.counts["passed"] == 2 and result.code == 0
    assert project.lines("log.txt") == ["open", *["up", "run", "down"] * 3, "close", "next"]
    assert result.xml.count('name="seen"') == 1


def test_sampling_stops_once_the_outcome_is_settled(project):
    project.write(
        "test_it.py",
        """
        import pytest
        from log import log

        SCRIPTS = {name: iter(name) for name in ["yyyyy", "nnnnn", "ynyny", "ynynn", "yEyyy", "ySyyy"]}

        @pytest.mark.stillgood(samples=5, passes=3)
        @pytest.mark.parametrize("script", SCRIPTS)
        def test_it(script):
            log(script)
            step = next(SCRIPTS[script])
            if step == "S":
                pytest.skip()
            assert {"y": True, "n": False}[step]
        """,
    )
    result = project.pytest()
    runs = project.lines("log.txt")
    assert {name: (runs.count(name), result.junit[f"test_it[{name}]"]) for name in runs} == {
        "yyyyy": (3, "passed"),
        "nnnnn": (3, "failure"),
        "ynyny": (5, "passed"),
        "ynynn": (5, "failure"),
        "yEyyy": (2, "failure"),
        "ySyyy": (2, "failure"),
    }
    assert "Passed 2 of 5 runs." in result.text


def test_a_teardown_error_ends_the_samples_and_still_closes_wider_fixtures(project):
    project.write(
        "test_it.py",
        """
        import pytest
        from log import log

        @pytest.fixture(scope="module")
        def wide():
            yield
            log("close")

        @pytest.fixture
        def leaky(wide):
            yield
            raise OSError("stuck")

        @pytest.mark.stillgood(samples=3)
        def test_it(leaky): log("run")
        """,
    )
    project.write("test_next.py", "from log import log\ndef test_next(): log('next')")
    result = project.pytest()
    assert (result.code, result.junit) == (1, {"test_it": "error", "test_next": "passed"})
    assert project.lines("log.txt") == ["run", "close", "next"]


def test_async_and_unittest_tests_are_sampled_and_can_use_the_sync_api(project):
    project.write(
        "test_it.py",
        """
        import asyncio, unittest, pytest, pytest_asyncio
        from log import log
        from stillgood import Case, Suite, checks, expect

        pytestmark = pytest.mark.stillgood(samples=2)
        ORIGINAL = asyncio.run, asyncio.BaseEventLoop.run_until_complete

        def use_api(name):
            expect("a").python(lambda output: output == "a")
            suite = Suite(target=lambda: "a", cases=[Case(expected="a")], checks=[checks.Equals()])
            suite.run().assert_good()
            assert ORIGINAL == (asyncio.run, asyncio.BaseEventLoop.run_until_complete)
            log(name)

        @pytest_asyncio.fixture
        async def for_asyncio(): yield []
        @pytest.fixture
        async def for_anyio(): yield []
        @pytest.fixture
        def anyio_backend(): return "asyncio"

        class TestAsync:
            @pytest.mark.asyncio
            async def test_asyncio(self, for_asyncio):
                assert not for_asyncio and not vars(self)
                for_asyncio.append(1)
                self.used = True
                use_api("asyncio")

            @pytest.mark.anyio
            async def test_anyio(self, for_anyio):
                assert not for_anyio and not vars(self)
                for_anyio.append(1)
                self.used = True
                use_api("anyio")

        class Old(unittest.TestCase):
            def test_old(self):
                self.assertFalse(hasattr(self, "used"))
                self.used = True
                use_api("unittest")
        """,
    )
    result = project.pytest()
    assert (result.code, result.counts) == (0, {"passed": 3}), result.text
    assert project.lines("log.txt") == ["asyncio"] * 2 + ["anyio"] * 2 + ["unittest"] * 2
