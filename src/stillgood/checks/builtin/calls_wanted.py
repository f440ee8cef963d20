"""A tool call that a check or a step looks for, and its comparison with one that was made."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct, structs

from stillgood.checks import options
from stillgood.checks.answer import Answer
from stillgood.checks.base import Check, Setup
from stillgood.checks.builtin.equality import innermost_difference
from stillgood.checks.plan import CaseChecks, CheckPlan
from stillgood.checks.times import Times
from stillgood.core.case import Case
from stillgood.core.chat import Output, ToolCall
from stillgood.core.errors import NoVerdict, SuiteError
from stillgood.core.verdict import Expected
from stillgood.text.json_text import NotJson, parse_json, same_data
from stillgood.text.strings import as_text, quoted, shorten, suggest

_MOST_DIFFERENCES = 5


class InnerChecks(Sequence[Any]):
    """Checks within a check. Being no list keeps the outer one from rendering their templates too."""

    def __init__(self, checks: Sequence[Any]) -> None:
        self._checks = list(checks)

    def __getitem__(self, index: Any) -> Any:
        return self._checks[index]

    def __len__(self) -> int:
        return len(self._checks)

    def __str__(self) -> str:
        """What enters the outer check's key."""
        parts = [(one.key, options.chosen(one)) if isinstance(one, Check) else one for one in self._checks]
        return options.digest({"checks": parts})


class Call(Struct, omit_defaults=True):
    """A tool call that is looked for. It may have arguments beyond `args`, unless `exact_args` is set."""

    name: str
    args: dict[str, Any] = {}
    exact_args: bool = False
    checks: Sequence[Check] = ()
    times: int | Times | None = None

    def __post_init__(self) -> None:
        if isinstance(self.checks, list | tuple):
            self.checks = InnerChecks(self.checks) if self.checks else ()


def as_calls(given: Any) -> list[Call]:
    """Calls as a check, a case's data or a spreadsheet cell gives them."""
    if isinstance(given, str) and given.lstrip().startswith(("[", "{")) and "{{" not in given:
        try:
            given = parse_json(given)
        except NotJson as error:
            raise SuiteError(f"the list of calls {error}. Write it as JSON.") from None
    return [_as_call(item) for item in (given if isinstance(given, list | tuple) else [given])]


def _as_call(item: Any) -> Call:
    if isinstance(item, str | Call):
        return Call(item) if isinstance(item, str) else item
    if not isinstance(item, dict):
        raise SuiteError(f"{quoted(item)} is no call. Give a tool's name, or `{{name, args}}`.")
    for key in item.keys() - Call.__struct_fields__:
        raise SuiteError(f"unknown key `{key}` in a call. {suggest(str(key), Call.__struct_fields__)}")
    try:
        call = msgspec.convert({key: value for key, value in item.items() if key != "checks"}, Call)
    except msgspec.ValidationError as error:
        raise SuiteError(f"{quoted(item)} is no call: {error}.") from None
    return structs.replace(call, checks=item.get("checks", ()))


def bind(plan: CheckPlan, checks: Sequence[Any], case: Case) -> CaseChecks:
    """`checks` alone, made ready for `case`. `plan` has no checks of its own."""
    return plan.for_case(structs.replace(case, checks=checks))


def inner_keys(calls: Sequence[Call], setup: Setup, case: Case) -> list[list[str]]:
    """The keys of the checks on arguments, which cover the files that they read.

    They are digested into another key, where no migration could find them, so they keep their first form.
    """
    bare = structs.replace(case, checks=())
    plans = (CheckPlan(call.checks, setup, from_model=False) for call in calls if call.checks)
    return [sorted(setup.former_keys.get(key, key) for key in plan.keys_for(bare)) for plan in plans]


def spell(call: Call | ToolCall) -> str:
    return f"{shorten(call.name)}({shorten(as_text(call.args), 120) if call.args else ''})"


def expected_calls(calls: Sequence[Call]) -> Expected:
    """In full, a line each."""
    return Expected("\n".join(f"{call.name}({as_text(call.args) if call.args else ''})" for call in calls))


def args_differ(wanted: dict[str, Any], found: Any, exact: bool = False) -> str:
    """How the arguments differ from those wanted; empty if they do not."""
    if not isinstance(found, dict):
        return f"its arguments are no JSON object: {quoted(found)}"
    differences = []
    for name, value in wanted.items():
        if name not in found:
            differences.append(f"it has no `{name}`")
        elif not _same(found[name], value):
            place, ours, theirs = innermost_difference(name, found[name], value)
            differences.append(f"`{place}` is {quoted(ours)}, not {quoted(theirs)}")
    if exact:
        differences += [f"it also has `{shorten(name)}`" for name in found if name not in wanted]
    return "; ".join(differences[:_MOST_DIFFERENCES]) + "; and more" * (len(differences) > _MOST_DIFFERENCES)


def _same(found: Any, wanted: Any) -> bool:
    if isinstance(wanted, str) and not isinstance(found, str):
        # A template or a spreadsheet cell can only give text, so there "3" stands for 3.
        try:
            wanted = parse_json(wanted)
        except NotJson:
            return False
    return same_data(found, wanted)


async def mismatch(wanted: Call, checks: CaseChecks | None, call: ToolCall, answer: Answer) -> str:
    """Why `call`, which has the right name, is not `wanted`; empty if it is."""
    if (wanted.args or wanted.exact_args or checks) and (
        why := args_differ(wanted.args, call.args, wanted.exact_args)
    ):
        return why
    if checks is None:
        return ""
    arguments = Output(as_text(call.args), transcript=answer.output.transcript)
    verdicts = await checks.apply(arguments, answer.sent, answer.caller, alone=False)
    if failed := next((verdict for verdict in verdicts if verdict.outcome == "fail"), None):
        return f"its arguments fail {failed.name}: {failed.reason}"
    if error := next((verdict for verdict in verdicts if verdict.outcome == "error"), None):
        raise NoVerdict(f"{error.name} on the arguments of {call.name}: {error.reason}")
    return ""


def pair_up(offers: Sequence[Sequence[int]]) -> list[int | None]:
    """For each wish, one of its offers, none given twice, so that as many as possible get one."""
    chosen: list[int | None] = [None] * len(offers)
    holder: dict[int, int] = {}
    for wish in range(len(offers)):
        # Search for a chain of swaps that ends at a free option.
        reached_by: dict[int, int] = {}
        queue, free = [wish], None
        for asking in queue:
            fresh = [option for option in offers[asking] if option not in reached_by]
            reached_by.update(dict.fromkeys(fresh, asking))
            if (free := next((option for option in fresh if option not in holder), None)) is not None:
                break
            queue += [holder[option] for option in fresh]
        while free is not None:
            taker = holder[free] = reached_by[free]
            chosen[taker], free = free, chosen[taker]
    return chosen
