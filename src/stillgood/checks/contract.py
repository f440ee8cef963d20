"""A suite's checks put into words, for `{{ contract }}`."""

from collections.abc import Sequence
from typing import Any

from msgspec import structs

from stillgood.checks import options
from stillgood.checks.base import Check, Setup
from stillgood.core.errors import SuiteError


def contract(checks: Sequence[Any], setup: Setup) -> str:
    """One line a check. Those that vary by case are left out, so that no `expected` reaches the model."""
    lines = []
    for check in checks:
        if not isinstance(check, Check) or type(check).in_words is Check.in_words or check.when:
            continue
        if options.wants_expected(check) or options.templated(check, options.chosen(check)):
            continue
        prepared = structs.replace(check)
        try:
            prepared.prepare(setup)
        except SuiteError as error:
            raise SuiteError(f"`{check.typed_key}`: {error.message}", error.where or check.where) from None
        if words := prepared.in_words():
            lines.append(f"- {words}")
    return "\n".join(dict.fromkeys(lines))
