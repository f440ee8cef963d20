"""Python's own kinds of value must never be searched for as their `repr`."""

import enum
import re

import pydantic
import pytest

from stillgood import Case, Suite, SuiteError, checks, expect


class Word(enum.Enum):
    SORRY = "sorry"


@pytest.mark.parametrize("words", [{"sorry", "oops"}, {"sorry": 1}.keys(), Word.SORRY, [Word.SORRY]])
def test_sets_and_enums_are_their_members(words):
    expect("fine").not_contains(words)
    with pytest.raises(AssertionError):
        expect("so sorry").not_contains(words)
    run = Suite(target=lambda: "so sorry", cases=[Case(expected=words)], checks=[~checks.Contains()]).run()
    assert run.verdict == "fail"


def test_a_compiled_pattern_keeps_its_flags():
    with pytest.raises(AssertionError):
        expect("so SORRY").not_matches(re.compile("sorry", re.IGNORECASE))


@pytest.mark.parametrize("value", [b"sorry", iter(["sorry"]), re.compile("sorry")])
def test_other_kinds_are_refused(value):
    with pytest.raises(SuiteError, match="cannot take"):
        expect("so sorry").not_contains(value)


def test_a_pattern_in_slashes_is_refused():
    with pytest.raises(SuiteError, match="without slashes"):
        expect("so sorry").not_matches("/sorry/i")


def test_a_pydantic_model_is_a_schema():
    class Ticket(pydantic.BaseModel):
        number: int

    expect({"number": 1}).schema(Ticket)
    with pytest.raises(AssertionError):
        expect({"number": "one"}).schema(Ticket)


def test_a_run_is_true_only_if_it_is_good():
    runs = [Suite(target=lambda: "a", cases=[Case()], checks=[checks.Equals(text)]).run() for text in "ab"]
    assert list(map(bool, runs)) == [True, False]
