"""What `blame`, `coverage`, `compare` and `draft` find, as a `Run` carries it to the reports."""

from typing import Literal

from msgspec import Struct

from stillgood.core.verdict import Tally


class Edit(Struct):
    """One change to the prompt, the model or a setting."""

    place: str
    removed: list[str]
    added: list[str]


class Blame(Struct):
    guilty: list[Edit]
    """Empty where it cannot tell."""
    with_them: Tally
    without_them: Tally
    restores: bool | None
    """Whether reverting just these makes the suite good again. None where that was not found out."""
    summary: str
    cases: list[str] = []
    """The ids of the cases that the two tallies were drawn on."""
    edits: int = 0
    """How many edits there are in all."""
    cut_short: bool = False
    """Errors or the budget ended the search."""


class Passage(Struct):
    """A stretch of a prompt. The passages of one part, joined, are its whole text."""

    part: str
    text: str
    state: Literal["protected", "unprotected", "unsure", "not_tested"]
    tokens: int = 0
    by: list[tuple[str, str]] = []
    """The cases and checks that notice when it is removed."""
    instruction: int | None = None
    """Its number. The two messages of an example share one."""


class Coverage(Struct):
    passages: list[Passage]
    cut_short: bool = False
    """Errors or the budget left some instructions `unsure`."""


class Proposal(Struct):
    """A case that `draft` had written, and how it did."""

    title: str
    """The instruction that it is to protect, or the document that it asks about."""
    case: str
    input: str
    with_it: Tally
    without_it: Tally
    reason: str = ""
    """Why it failed, if it did."""


class Draft(Struct):
    file: str
    proposals: int
    kept: list[Proposal]
    failing: list[Proposal]
    """They fail with the prompt as it is, and were not added."""
    protected_before: int | None = None
    stopped: str = ""
    """Why it did not finish, if it did not."""


class VariantResult(Struct):
    """A suite's place in a `compare`, which gives one suite for each prompt and model."""

    prompt: str
    model: str
    against: str | None = None
    """The name of the suite that it is compared with. None for that suite itself."""
    finding: Literal["better", "worse", "cannot tell"] | None = None
    difference: float | None = None
    interval: tuple[float, float] | None = None
    usd: float | None = None
    """The mean for a sample, like `seconds`."""
    seconds: float | None = None
    differing: list[str] = []
    """The ids of the cases on which the two differ."""
    ahead: int = 0
    """On how many of those it did better."""
    p_value: float | None = None
    """Two-sided, and adjusted for the number of comparisons."""
    note: str = ""
    """Why no finding was possible, where none was."""
