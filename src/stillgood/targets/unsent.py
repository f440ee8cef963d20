"""Refuses a suite whose prompt leaves out what its cases are about, since it would test nothing."""

from collections.abc import Collection, Sequence
from typing import Any

from stillgood.core.case import Case, variable_names
from stillgood.core.errors import SuiteError
from stillgood.targets.base import Target
from stillgood.targets.conversations import as_conversation
from stillgood.text.strings import as_text, fingerprint

_EARLIER_TURNS = ("history", "chat_history", "conversation_history", "messages")


def refuse_unsent(cases: Sequence[Case], target: Target, named: Collection[str]) -> None:
    """`named` are the variables that a check, a step or a mock names."""
    if (doubtful := sorted(target.guessed.intersection(named))) and target.variables - target.guessed:
        raise SuiteError(
            f"a check reads `{doubtful[0]}`, so filling it into the prompt may give the answer away. Say "
            "`placeholders: python` or `dollar` to fill it, or `placeholders: none` to leave it as text."
        )
    unsent = variable_names(cases) - target.variables - target.answer_variables
    for case in cases if unsent else ():
        if why := why_lost(case, target.variables, named):
            raise SuiteError(f"case `{case.id}`: {why}", case.where, why)
    if telling := unsent.difference(named) | (unsent & {"input"}):
        _refuse_twins(cases, target, sorted(telling))


def why_lost(case: Case, sent: frozenset[str], named: Collection[str] = ()) -> str | None:
    """The error, if the case's `input` or earlier turns would reach nothing."""
    for name in ("input", *_EARLIER_TURNS):
        if name in sent or name in named or (value := case.vars.get(name)) in (None, ""):
            continue
        if name == "input" and not _arrives_otherwise(value, case, sent):
            return (
                "`input` would not be sent, as the prompt has no placeholder for it. Add one; or name the "
                'file as `system`, and add `messages: [{role: user, content: "{{ input }}"}]`. '
                "If it is not for the model, rename it."
            )
        if name != "input" and as_conversation(value):
            return (
                f"the earlier turns in `{name}` would not be sent. "
                f"Put `{{type: placeholder, name: {name}}}` in the message list, where they belong."
            )
    return None


def _arrives_otherwise(value: Any, case: Case, sent: frozenset[str]) -> bool:
    """As a copy under another name, as an image's name, or key by key as a JSON case file does."""
    values = [case.vars[name] for name in sent if name in case.vars]
    if value in values or any(as_text(value) in path for path in case.images):
        return True
    if isinstance(value, str) and value.lstrip().startswith("{"):
        is_whole = any(isinstance(one, dict) for one in values)
        return is_whole or any(f'"{name}"' in value for name in sent)
    return isinstance(value, dict) and not sent.isdisjoint(value)


def _refuse_twins(cases: Sequence[Case], target: Target, unsent: list[str]) -> None:
    """Twins send one request, yet differ in a variable that nothing reads.

    A few that expect the same are mere repeats, such as any large table has.
    """
    groups: dict[str, list[Case]] = {}
    sent = sorted(target.variables)
    for case in cases:
        if not (case.steps or case.mocks):  # A script makes the later requests its own.
            groups.setdefault(fingerprint(list(map(case.vars.get, sent)), case.images), []).append(case)
    twins = [
        (first, other, name)
        for first, *others in groups.values()
        for other in others
        if (name := next((name for name in unsent if first.vars.get(name) != other.vars.get(name)), None))
    ]
    at_odds = [twin for twin in twins if twin[0].expected != twin[1].expected]
    involved = {case.id for twin in twins for case in twin[:2]}
    if at_odds or 2 * len(involved) >= len(cases):
        first, other, name = (at_odds or twins)[0]
        raise SuiteError(
            f"cases `{first.id}` and `{other.id}` differ in `{name}`, which is not sent, so they make the "
            f"same request. Add a placeholder for `{name}` to the prompt, or remove one of them.",
            other.where,
        )
