"""A suite's checks, put into words for `{{ contract }}`."""

from collections.abc import Sequence

from msgspec import structs

from stillgood.checks import options
from stillgood.checks.base import Check, Setup
from stillgood.core.errors import SuiteError, errors_at


def contract_of(checks: Sequence[Check], setup: Setup) -> str:
    """One line for each check that is the same for every case. The others could give an answer away."""
    lines = []
    for written in checks:
        varies = written.when or written.wants_expected or options.templated(written, options.chosen(written))
        if varies or type(written).in_words is Check.in_words:
            continue
        check = structs.replace(written)
        with errors_at(check.where):
            check.prepare(setup)
        if words := check.in_words():
            lines.append(f"- {words}")
    if not lines:
        raise SuiteError(
            "{{ contract }} would be empty: no check of the suite can be put into words. Remove it."
        )
    return "\n".join(lines)
