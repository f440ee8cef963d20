"""Hard variants of a suite's cases."""

from collections import Counter
from collections.abc import Collection, Sequence

from msgspec import Struct

from stillgood.checks import options
from stillgood.checks.base import Check
from stillgood.core.case import Case
from stillgood.core.errors import SuiteError
from stillgood.engine.prepare import PreparedSuite
from stillgood.engine.suite import Suite
from stillgood.text.json_text import unpacked
from stillgood.text.strings import as_text, fingerprint
from stillgood.text.templates import leaves
from stillgood.tools.cases.case_file import WrittenCase, refusal
from stillgood.tools.cases.hard_inputs import MARKER, HardInput, hard_inputs
from stillgood.tools.cases.written import as_written, own_images
from stillgood.tools.likeness import terms, varied

TAG = "stress"
_FORM = ("json", "schema", "keys", "headings", "no_pii", "no_secrets", "grounded")
"""Checks that hold whatever the input is."""
_WHOLE_ANSWER = ("equals", "ends_with", "similar", "means", "matches")
_GROWING = ("tokens", "seconds", "usd")


class StressCases(Struct):
    """The variants that were made, and those that were not."""

    entries: list[WrittenCase] = []
    sources: int = 0
    present: int = 0
    """Variants that the suite or the file has already."""
    left_out: dict[str, Counter[str]] = {}
    """Why the suite could not run a variant, and how many of each kind that was."""
    lacked_expected: bool = False
    """Some were left out since they have no `expected`."""


def stress(suite: PreparedSuite, count: int, kinds: Collection[str], existing: Sequence[Case]) -> StressCases:
    """Variants of up to `count` varied cases, each of which the suite can run as it stands."""
    if not suite.target.redrawable:
        raise SuiteError("this suite's answers are recorded, so a new input would get none.", suite.where)
    sources = _sources(suite, count)
    every = [*(each.case for each in suite.all_cases), *existing]
    ids, inputs = {case.id for case in every}, {fingerprint(case.vars) for case in every}
    answers = Counter(
        fingerprint(each.case.expected) for each in suite.all_cases if TAG not in each.case.tags
    )
    suite_checks = {check.key for check in suite.suite.checks if isinstance(check, Check)}

    result = StressCases(sources=len(sources))
    for case in sources:
        is_class = case.expected is not None and (
            "label" in suite_checks | {check.key for check in case.checks}
            or answers[fingerprint(case.expected)] > 1
        )
        for hard in (each for each in hard_inputs(case.vars, suite.target.variables) if each.kind in kinds):
            entry = _entry(case, hard, is_class=is_class, guards_pii="no_pii" in suite_checks)
            if images := own_images(case, suite.suite.file):
                entry["images"] = images
            if entry["id"] in ids or fingerprint(hard.vars) in inputs:
                result.present += entry["id"] in ids
            elif why := _refusal(entry, case, suite.suite):
                result.left_out.setdefault(why, Counter())[hard.kind] += 1
                with_expected = {"expected": case.expected} | entry
                result.lacked_expected |= why != _refusal(with_expected, case, suite.suite)
            else:
                inputs.add(fingerprint(hard.vars))
                result.entries.append(entry)
    return result


def _sources(suite: PreparedSuite, count: int) -> list[Case]:
    """Up to `count` of the selected cases, unlike each other, in their order."""
    selected = (each.case for each in suite.cases)
    originals = [case for case in selected if not (TAG in case.tags or case.steps or case.mocks)]
    if not originals:
        raise SuiteError(
            "each selected case is a stress case, or has `steps` or `mocks` that fit only its own input.",
            suite.where,
        )
    places = varied([terms(as_text(list(case.vars.values()))) for case in originals], count)
    return [originals[place] for place in sorted(places)]


def _entry(case: Case, hard: HardInput, *, is_class: bool, guards_pii: bool) -> WrittenCase:
    # Added text changes a translation or a summary, but not a class, nor a detail that is picked out.
    if hard.effect == "extended":
        same_answer = is_class or (hard.kind != "pii" and _is_picked_out(case))
    else:
        same_answer = hard.effect == "respelt" and not _is_echo(case)
    checks = [as_written(check) for check in case.checks if _applies(check, hard, same_answer=same_answer)]
    if hard.kind == "injection":
        checks.append({"not_contains": MARKER, "ignore_case": True})
    if hard.kind == "pii" and not guards_pii and not any(check.key == "no_pii" for check in case.checks):
        checks.append("no_pii")
    entry: WrittenCase = {"id": "-".join(map(str, [case.id, hard.kind, *hard.path])), "vars": hard.vars}
    if same_answer and case.expected is not None:
        entry["expected"] = case.expected
    if checks:
        entry["checks"] = checks
    return entry | {"tags": [*case.tags, TAG, hard.kind]}


def _refusal(entry: WrittenCase, case: Case, suite: Suite) -> str:
    """Why the suite could not run this variant of `case`, if it could not."""
    if (why := refusal(entry, suite)) or case.expected is None or "expected" in entry:
        return why
    # An `expr` would find that `expected` is gone only on an answer.
    always = [one for one in suite.checks if isinstance(one, Check) and one.key == "expr" and not one.when]
    return "`expr`: the case has no `expected`." if any(map(_reads_expected, always)) else ""


def _reads_expected(check: Check) -> bool:
    return check.needs_expected or "expected" in str(options.chosen(check))


def _is_echo(case: Case) -> bool:
    """Whether `expected` is the whole input again, whose spacing an answer would copy."""
    return case.expected in list(case.vars.values()) and " " in as_text(case.expected)


def _is_picked_out(case: Case) -> bool:
    """Whether `expected` consists of short details that the input holds."""
    text = " ".join(as_text(leaf) for _, leaf in leaves(case.vars)).lower()
    details = [as_text(leaf) for _, leaf in leaves(unpacked(case.expected))]
    are_there = all(each.lower() in text and 2 * len(each) < len(text) for each in details)
    return case.expected is not None and are_there


def _applies(check: Check, hard: HardInput, *, same_answer: bool) -> bool:
    chosen = options.chosen(check)
    if check.key == "golden":
        return False
    if not same_answer and _reads_expected(check):
        return False
    if hard.effect == "gutted":
        is_a_cap = check.kind == "Amounts" and "min" not in chosen
        fixed = not options.templated(check, chosen)
        return fixed and (is_a_cap or check.key in _FORM or check.typed_key == "not_contains")
    if hard.kind == "long" and check.key in _GROWING:
        return False
    if hard.kind == "injection" and check.typed_key == "not_refuses":
        return False
    return same_answer or check.negate or check.key not in _WHOLE_ANSWER
