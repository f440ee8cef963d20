"""What makes a case the same case as one that a baseline or an earlier commit has."""

import re
from collections.abc import Callable, Collection, Sequence

from msgspec import Struct, structs

from stillgood.checks import options
from stillgood.checks.base import Check, Setup
from stillgood.core.case import Case
from stillgood.core.errors import SuiteError
from stillgood.store.baseline import Baseline, Entry, entry_name
from stillgood.targets.base import Target
from stillgood.text.privacy import mask_by_looks
from stillgood.text.strings import as_text, fingerprint

_NUMBERED = r"(?:[0-9a-f]{8,}|.+ [0-9a-f]{6})-\d+"
"""A digest, which may follow a description that several cases share; then a number."""

KeysOf = Callable[[Case], Collection[str]]
"""Gives the keys of a case's checks."""


def case_fingerprint(case: Case, target: Target, variables: Collection[str] | None = None) -> str:
    """What a case asks and expects: of `variables`, or of all. A recorded answer is no part of it."""
    asked = {
        name.lower(): value
        for name, value in case.vars.items()
        if name not in target.answer_variables and (variables is None or name.lower() in variables)
    }
    if not (case.steps or case.mocks):
        return fingerprint(asked, case.expected, case.images)
    from stillgood.targets.agent.steps import script_digest

    return fingerprint(asked, case.expected, case.images, script_digest(case))


def variables_read(
    cases: Sequence[Case], checks: Sequence[Check], target: Target, setup: Setup
) -> list[str] | None:
    """In lower case, those that the target uses or a check or script names. None if any may be read."""
    pairs = [
        *((check, cases[0]) for check in checks),
        *((check, case) for case in cases for check in case.checks),
    ]
    if target.reads_any_variable or any(check.reads_any_variable for check, _ in pairs):
        return None
    written = [
        (options.chosen(check), check.key in ("python", "javascript") and check.identity(setup, case))
        for check, case in pairs
    ]
    text = as_text([written, [(case.steps, case.mocks) for case in cases if case.steps or case.mocks]])
    names = {name for case in cases for name in case.vars}
    named = {name for name in names - target.variables if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text)}
    named |= {name for case in cases if case.steps for name in target.opening_variables & case.vars.keys()}
    return sorted({name.lower() for name in (named | target.variables) - target.answer_variables})


def with_ids(cases: Sequence[Case], target: Target) -> list[Case]:
    """The cases, each with an id of its own. One that is made up depends on no other case."""
    named: dict[str, Case] = {}
    for case in cases:
        if case.id and (first := named.setdefault(case.id, case)) is not case:
            origin = f" at {first.where}" if first.where else ""
            raise SuiteError(
                f"the id `{case.id}` is already used{origin}. Give each case its own.", case.where
            )
    uses = dict.fromkeys(named, 0)
    result = []
    for case in cases:
        only_answer = not case.id and target.answer_variables and case.vars.keys() <= target.answer_variables
        name = case.id or (
            fingerprint(case.vars, case.expected) if only_answer else case_fingerprint(case, target)
        )
        uses[name] = uses.get(name, 0) + 1
        unique = name if uses[name] == 1 else f"{name}-{uses[name]}"
        result.append(case if unique == case.id else structs.replace(case, id=unique))
    return result


class Pairing(Struct):
    """Which earlier case each of today's is. Both mappings go from today's id to the earlier name."""

    same: dict[str, str]
    edited: dict[str, str]
    gone: list[str]


def pair_cases(
    cases: Sequence[Case],
    target: Target,
    contents: Sequence[Collection[str]],
    earlier: dict[str, tuple[str, Collection[str]]],
    keys_of: KeysOf,
) -> Pairing:
    """Pair by name where the content agrees, then by content alone, and last by name alone.

    `contents` has each case's possible fingerprints. `earlier` has a fingerprint and check keys by name.
    """
    same, unpaired = _pair_twins(cases, contents, earlier, keys_of), []
    left = dict(earlier)
    for name in same.values():
        del left[name]
    for case, content in zip(cases, contents, strict=True):
        if case.id in same:
            continue
        name = entry_name(case.id)
        if name not in left and (unmasked := entry_name(case.id, mask_by_looks)) in left:
            name = unmasked  # It was accepted before a part of it was known to be private.
        if name in left and left[name][0] in content:
            same[case.id] = name
            del left[name]
        else:
            unpaired.append((case, content, name))
    by_content: dict[str, list[str]] = {}
    for name, (content_then, _) in left.items():
        by_content.setdefault(content_then, []).append(name)
    # A recorded answer that was asked nothing has only its id to go by.
    blank = None if target.redrawable else case_fingerprint(Case(), target)
    for case, content, _ in unpaired:
        twins = (
            name for each in content if each != blank for name in by_content.get(each, ()) if name in left
        )
        own_keys = target.identifying_keys(case)
        if twin := next((name for name in twins if own_keys.issubset(left[name][1])), None):
            same[case.id] = twin
            del left[twin]
    edited = {case.id: name for case, _, name in unpaired if case.id not in same and name in left}
    return Pairing(same, edited, sorted(left.keys() - edited.values()))


def twins_among(names: Collection[str]) -> set[str]:
    """The made-up ids that only a number tells apart, which follows the order of their cases."""
    numbered = {name for name in names if "-" in name and re.fullmatch(_NUMBERED, name)}
    return numbered | {name.rpartition("-")[0] for name in numbered}


def _pair_twins(
    cases: Sequence[Case],
    contents: Sequence[Collection[str]],
    earlier: dict[str, tuple[str, Collection[str]]],
    keys_of: KeysOf,
) -> dict[str, str]:
    """Each goes with an earlier one that had the same checks; first of all, with its namesake."""
    twins = twins_among([*earlier, *(case.id for case in cases)])
    waiting: dict[tuple[str, frozenset[str]], list[str]] = {}
    for name in sorted(twins.intersection(earlier)):
        waiting.setdefault((earlier[name][0], _written(earlier[name][1])), []).append(name)
    choices = {
        case.id: names
        for case, content in zip(cases, contents, strict=True)
        if case.id in twins
        for each in content
        if (names := waiting.get((each, _written(keys_of(case)))))
    }
    same = {}
    for name in sorted(choices, key=lambda name: name not in choices[name]):
        if names := choices[name]:
            same[name] = names.pop(names.index(name) if name in names else 0)
    return same


def _written(keys: Collection[str]) -> frozenset[str]:
    """Less those of checks that no user writes, such as `finished`."""
    return frozenset(key for key in keys if ":" in key)


class MatchedBaseline:
    """A baseline, with its entries paired with today's cases. `reads` is from `variables_read`."""

    def __init__(
        self,
        baseline: Baseline,
        cases: Sequence[Case],
        target: Target,
        reads: list[str] | None,
        keys_of: KeysOf,
    ) -> None:
        # One that covers all variables still fits where the only others are new and unread.
        covered = (
            [baseline.variables, reads]
            if baseline.variables is None and reads is not None
            else [baseline.variables]
        )
        contents = [{case_fingerprint(case, target, each) for each in covered} for case in cases]
        earlier = {name: (entry.case, entry.checks) for name, entry in baseline.cases.items()}
        self.baseline = baseline
        self.pairing = pair_cases(cases, target, contents, dict(earlier), keys_of)

    def entry(self, case: Case) -> Entry | None:
        """That of this very case."""
        return self.baseline.cases[self.pairing.same[case.id]] if case.id in self.pairing.same else None

    def latest(self, case: Case) -> Entry | None:
        """That of this case, or of what it was before an edit."""
        name = self.pairing.edited.get(case.id)
        return self.entry(case) if name is None else self.baseline.cases[name]
