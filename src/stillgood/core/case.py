"""One input, and what is known about its right answer."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from msgspec import Struct

from stillgood.core.errors import Where


class Case(Struct, kw_only=True):
    """One test case. With no `id` it gets one from its content."""

    id: str = ""
    vars: dict[str, Any] = {}
    expected: Any = None
    checks: Sequence[Any] = ()
    """Checks for this case, on top of the suite's."""
    tags: Sequence[str] = ()
    images: Sequence[str] = ()
    """Image files, sent with the last user message."""
    files: Sequence[str] = ()
    """The same, with a name that suits PDFs. Once a case is read, they are among its `images`."""
    steps: Sequence[Any] = ()
    """A script for an agent. Each `Step` checks one turn and supplies what comes next."""
    mocks: Mapping[str, Any] | None = None
    """Stand-ins for tools, by name. They are tried before the suite's."""
    where: Where | None = None

    @property
    def template_variables(self) -> dict[str, Any]:
        """What a template in a check may name."""
        return self.vars if self.expected is None else {**self.vars, "expected": self.expected}


def variable_names(cases: Iterable[Case]) -> set[str]:
    return {name for case in cases for name in case.vars}
