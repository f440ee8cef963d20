"""Python's arguments are validated as a file's are, and never searched for as their `repr`."""

import enum
import re
from pathlib import Path
from typing import Annotated, Literal

import pydantic
import pytest

from stillgood import Budget, Case, Gate, ModelSpec, Reject, Suite, SuiteError, checks, expect, load
from stillgood.checks import Check, Finding, Setup
from stillgood.checks.plan import CheckPlan
from stillgood.loading.arguments import validated
from stillgood.store.files import Folder
from stillgood.targets.agent.script import Mock, Step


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


def suite_of(*some, **keys):
    return Suite(**{"target": lambda: "7 cats", "cases": [Case()], "checks": list(some)} | keys)


@pytest.mark.parametrize(
    ("check", "written"),
    [
        (checks.Calls(["a"], order="exactly"), {"calls": ["a"], "order": "exactly"}),
        (checks.Json("naked"), {"json": "naked"}),
        (checks.Tokens(5, of="both"), {"tokens": 5, "of": "both"}),
        (checks.Golden("a", by="sense"), {"golden": "a", "by": "sense"}),
        (checks.Contains("a", ignore_case="maybe"), {"contains": "a", "ignore_case": "maybe"}),
        (checks.Contains("a", critical=None), {"contains": "a", "critical": None}),
        (checks.Contains([None]), {"contains": [None]}),
        (checks.Similar("a", min="high"), {"similar": "a", "min": "high"}),
        (checks.Similar("a", model={"name": "b"}), {"similar": "a", "model": {"name": "b"}}),
        (checks.Judge("a", scale=[1, 3, 5]), {"judge": "a", "scale": [1, 3, 5]}),
        (
            checks.Calls([checks.Call("a", checks=[checks.Json("naked")])]),
            {"calls": [{"name": "a", "checks": [{"json": "naked"}]}]},
        ),
    ],
)
def test_a_faulty_check_is_refused_in_the_words_that_a_file_gets(project, check, written):
    project.suite(output="{{ a }}", cases=[{"vars": {"a": "a"}}], checks=[written])
    messages = []
    for attempt in (
        lambda: load(project.path / "stillgood.yaml"),
        lambda: suite_of(check),
        lambda: expect("a").satisfies(check),
    ):
        with pytest.raises(SuiteError) as refusal:
            attempt()
        messages.append(refusal.value.message)
    assert messages == [messages[0]] * 3


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"cases": [Case(), Case(vars=["a"])]}, r"cases\[1\]: `vars` must be a mapping"),
        ({"cases": [Case(checks=checks.Json())]}, "`checks` must be a list"),
        ({"cases": [Case(checks=[checks.Json])]}, r"Write `Json\(\)`"),
        ({"cases": [Case(steps=[Step(user=["a"])])]}, "`user` must be text"),
        ({"cases": [Case(mocks={"a": Mock(args=5)})]}, "`args` must be a mapping"),
        ({"cases": [{"question": "a"}]}, "Variables go under `vars`"),
        ({"cases": [{"expectd": "a"}]}, r"Did you mean `expected`\?$"),
        ({"cases": ["a"]}, "a case must be a mapping"),
        ({"checks": [5]}, "5 is not a check"),
        ({"rejects": [Reject(output="a", vars="b")]}, "`vars` must be a mapping"),
        ({"gate": Gate(samples=2.5)}, "`samples` must be a whole number"),
        ({"gate": Gate(samples=True)}, "`samples` must be a whole number"),
        ({"gate": Gate(pass_rate="most")}, "`most` is not a rate"),
        ({"gate": Gate(samples="0")}, "`samples` must lie between"),
        ({"budget": Budget(usd="lots")}, "`usd` must be a number"),
        ({"judge_model": ModelSpec("openai:a", stop="end")}, "`stop` must be a list"),
        ({"judge_model": ModelSpec("openai:a", temperature=float("nan"))}, "`temperature` must be a number"),
    ],
)
def test_other_arguments_are_validated_too(keys, message):
    with pytest.raises(SuiteError, match=message):
        suite_of(checks.Json(), **keys)


def test_python_has_the_leniencies_of_a_file():
    cases = (Case(id=number, tags=tags) for number, tags in enumerate(["smoke", {Word.SORRY}]))
    gate = Gate(pass_rate="50%", token_growth=2.0)
    suite = suite_of(checks.Contains("CATS", ignore_case="no"), cases=cases, gate=gate)
    assert [(case.id, case.tags) for case in suite.cases] == [("0", ["smoke"]), ("1", ["sorry"])]
    assert suite.gate == Gate(pass_rate=0.5, token_growth=2.0)
    assert suite.run(keywords="1").verdict == "fail"


def test_an_option_that_is_respelt_keeps_the_key_that_baselines_have():
    some = [checks.Contains(7), ~checks.OneOf([1, 2]), checks.Calls([checks.Call("a", checks=[has_id])])]
    once = validated(some, list[Check], "checks")
    assert [once[0].text, once[1].values] == ["7", ["1", "2"]]
    for each in (once, validated(once, list[Check], "checks")):
        plan = CheckPlan(each, Setup(Folder(Path())), from_model=False)
        assert sorted(plan.keys_for(Case())) == [
            "calls:058802dd2344",
            "contains:eb1c5e6a13a5",
            "not_one_of:ab91d40139d5",
        ]


def has_id(json):
    return "id" in json


def test_a_check_of_your_own_may_have_any_annotations():
    class Mine(Check):
        key = "mine"
        seen: list
        file: Path = Path()
        pick: Literal[Word.SORRY] | None = None
        times: Annotated[int, "a note"] = 1
        noted: Annotated[int, ["unhashable"]] = 1
        either: str | int = ""

        def test(self, answer):
            self.seen.append((self.file, self.times, self.noted, self.either))
            return Finding(True)

    class Unresolved(Check):
        key = "unresolved"
        client: "OnlyForTypeCheckers"  # noqa: F821

        def test(self, answer):
            return Finding(self.client is re)

    seen = []
    expect("a").satisfies(Mine(seen, Path("a"), Word.SORRY, "2", 3, 4)).satisfies(Unresolved(re))
    assert seen == [(Path("a"), 2, 3, 4)]
    with pytest.raises(SuiteError, match="`times` must be a whole number"):
        expect("a").satisfies(Mine([], times="twice"))
