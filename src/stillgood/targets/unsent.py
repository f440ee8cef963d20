"""Refuses a suite whose prompt leaves out what its cases are about, since it would test nothing."""

import re
from collections.abc import Callable, Collection, Sequence
from functools import cache
from typing import Any

from stillgood.checks.base import Check
from stillgood.checks.naming import words_in_code
from stillgood.core.case import Case, variable_names
from stillgood.core.errors import SuiteError
from stillgood.store.files import Folder
from stillgood.targets.base import Target
from stillgood.targets.conversations import as_conversation
from stillgood.text.cells import as_list
from stillgood.text.strings import as_text, plain_name

_ALWAYS_TURNS = ("chat_history", "conversation_history", "message_history", "previous_messages")
_MAYBE_TURNS = ("history", "messages", "conversation", "turns", "dialogue")
_TRANSCRIPT = r"(?i)\s*(?:user|human|customer|assistant) ?:"
_IMAGE = r"(?i)data:image/|\S.*\.(?:png|jpe?g|gif|webp)(?:\?\S*)?\Z"
_PARTS = ("image", "image_path", "image_url", "system", "system_prompt", "system_message")
MUST_BE_SENT = ("input", *_ALWAYS_TURNS, *_MAYBE_TURNS)


def refuse_unsent(cases: Sequence[Case], target: Target, checks: Sequence[Check], folder: Folder) -> None:
    @cache
    def words() -> set[str]:
        rules = as_text(
            [target.own_rules, [(one.steps, one.mocks) for one in cases if one.steps or one.mocks]]
        )
        return words_in_code([*checks, *(check for case in cases for check in case.checks)], rules, folder)

    def is_named(name: str) -> bool:
        """By a check, a step or a mock."""
        return plain_name(name) in words()

    if target.variables - target.guessed and (doubtful := sorted(filter(is_named, target.guessed))):
        raise SuiteError(
            f"a check reads `{doubtful[0]}`, so filling it into the prompt may give the answer away. Say "
            "`placeholders: python` or `dollar` to fill it, or `placeholders: none` to leave it as text."
        )
    unsent = variable_names(cases) - target.variables - target.answer_variables
    for name in sorted(name for name in unsent if plain_name(name) in MUST_BE_SENT):
        for case in () if is_named(name) else cases:
            if why := why_lost(name, case, target.variables):
                raise SuiteError(f"case `{case.id}`: {why}", case.where, why)
    if unsent:
        idle = (name for name in sorted(unsent) if plain_name(name) in _PARTS and not is_named(name))
        for name in idle:
            _refuse_lost_part(name, cases, target)
        _refuse_slips(target, unsent, is_named)
        _refuse_twins(cases, sorted(target.variables), sorted(unsent), is_named)


def why_lost(name: str, case: Case, sent: frozenset[str]) -> str | None:
    """The error, if this variable of `MUST_BE_SENT` would not reach the model."""
    if name in sent or (value := case.vars.get(name)) in (None, ""):
        return None
    kind = plain_name(name)
    if kind == "input" and not _arrives_otherwise(value, case, sent):
        return (
            f"`{name}` would not be sent, as the prompt has no placeholder for it. Add one; or name the "
            'file as `system`, and add `messages: [{role: user, content: "{{ input }}"}]`. '
            "If it is not for the model, rename it."
        )
    if kind != "input" and as_conversation(value):
        return (
            f"the earlier turns in `{name}` would not be sent. "
            f"Put `{{type: placeholder, name: {name}}}` in the message list, where they belong."
        )
    is_transcript = kind in _MAYBE_TURNS and isinstance(value, str) and re.match(_TRANSCRIPT, value)
    if is_transcript or (kind in _ALWAYS_TURNS and as_list(value)):
        return (
            f"the earlier turns in `{name}` would not be sent. Add a placeholder for it to the prompt. "
            "If it is not for the model, rename it."
        )
    return None


def _refuse_lost_part(name: str, cases: Sequence[Case], target: Target) -> None:
    """Only where the request has no such part. A `system` of a word or two names a product."""
    parts = target.variant.prompt.parts if target.variant else ()
    has_system = not parts or any("system" in (part.role, *part.template.roles) for part in parts)
    for case in cases:
        value, is_image = case.vars.get(name), plain_name(name).startswith("image")
        if not isinstance(value, str):
            continue
        if is_image and re.match(_IMAGE, value) and not case.images:
            remedy = f'Add `images: "{{{{ {name} }}}}"` to the suite'
        elif not (is_image or has_system) and len(value.split()) > 2:
            remedy = f'Begin `messages` with `{{role: system, content: "{{{{ {name} }}}}"}}`'
        else:
            continue
        why = f"`{name}` would not be sent. {remedy}. If it is not for the model, rename it."
        raise SuiteError(f"case `{case.id}`: {why}", case.where, why)


def _refuse_slips(target: Target, unsent: Collection[str], is_named: Callable[[str], bool]) -> None:
    for part in target.variant.prompt.parts if target.variant else ():
        for name, written, where in part.template.unfilled():
            for meant in sorted(unsent):
                if len(meant) > 3 and _is_one_slip(name.lower(), meant.lower()) and not is_named(meant):
                    raise SuiteError(
                        f"`{written}` would be sent as it is, and nothing reads `{meant}`. Did you mean "
                        "that? If it is meant as text, say `placeholders: jinja` or `none`.",
                        where,
                    )


def _is_one_slip(word: str, other: str) -> bool:
    """A letter too many, too few or wrong, or two that changed places. Another digit is no slip."""
    while word and word[0] == other[:1]:
        word, other = word[1:], other[1:]
    while word and word[-1] == other[-1:]:
        word, other = word[:-1], other[:-1]
    is_slip = max(len(word), len(other)) == 1 or (len(word) == 2 and word == other[::-1])
    return is_slip and not any(map(str.isdigit, word + other))


def _arrives_otherwise(value: Any, case: Case, sent: frozenset[str]) -> bool:
    """As a copy under another name, as an image's name, or key by key as a JSON case file does."""
    values = [case.vars[name] for name in sent if name in case.vars]
    if value in values or any(as_text(value) in path for path in case.images):
        return True
    if isinstance(value, str) and value.lstrip().startswith("{"):
        is_whole = any(isinstance(one, dict) for one in values)
        return is_whole or any(f'"{name}"' in value for name in sent)
    return isinstance(value, dict) and not sent.isdisjoint(value)


def _refuse_twins(
    cases: Sequence[Case], sent: list[str], unsent: list[str], is_named: Callable[[str], bool]
) -> None:
    """Twins make one request, yet differ in a variable that is not sent.

    They are sound if they expect the same, and either a check reads that variable or they are as few as
    the repeats in any large table.
    """
    firsts: dict[str, Case] = {}
    twins = []
    for case in cases:
        # A script makes the later requests its own.
        request = case.id if case.steps or case.mocks else repr([*map(case.vars.get, sent), *case.images])
        if (first := firsts.setdefault(request, case)) is not case:
            twins += [(first, case, name) for name in unsent if first.vars.get(name) != case.vars.get(name)]
    at_odds = [twin for twin in twins if twin[0].expected != twin[1].expected]
    idle = [twin for twin in twins if twin[2] == "input" or not is_named(twin[2])]
    if at_odds or 2 * len({case.id for twin in idle for case in twin[:2]}) >= len(cases):
        first, other, name = (at_odds or idle)[0]
        raise SuiteError(
            f"cases `{first.id}` and `{other.id}` differ in `{name}`, which is not sent, so they make the "
            f"same request. Add a placeholder for `{name}` to the prompt, or remove one of them.",
            other.where,
        )
