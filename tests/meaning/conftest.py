import pytest


@pytest.fixture
def recorded(project):
    """Write a suite of recorded answers, given by id. An answer may be a mapping of case keys instead."""

    def write(answers, *checks, **keys):
        cases = [
            {"id": name, "vars": {"response": given}} if isinstance(given, str) else {"id": name, **given}
            for name, given in answers.items()
        ]
        project.suite(output="{{ response }}", cases=cases, checks=list(checks), **keys)

    return write


@pytest.fixture
def found():
    """Each case's first verdict, as (outcome, reason)."""

    def read(result):
        assert result.report, result.text
        firsts = {name: case["samples"][0]["checks"][0] for name, case in result.cases.items()}
        return {name: (verdict["outcome"], verdict["reason"]) for name, verdict in firsts.items()}

    return read
