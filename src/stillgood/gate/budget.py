"""How the false-alarm budget is divided among the tests. In no run do the parts add up to more than 1."""

from typing import NamedTuple

BROKEN = 0.25
"""For checks that began to fail, case by case."""
BROKEN_POOLED = 0.02
"""For the same, with history added to the baseline."""
STOPPED = 0.03
"""For checks that stopped applying, case by case."""


class Look(NamedTuple):
    """One look at whether the suite has declined."""

    rounds: int
    part: float
    go_on: float = 0.0
    """The next look is worth its calls if chance gives so bad a result no more often than this."""
    pooled_part: float = 0.0
    """This and the next are the same two, for the test that adds history to the baseline."""
    pooled_go_on: float = 0.0


# A baseline that was lucky is lucky in every run, so on its own it gets only some of what is left.
LARGE = (
    Look(1, 0.03, 0.2, 0.01, 0.2),
    Look(2, 0.03, 0.15, 0.01, 0.15),
    Look(3, 0.03, 0.03, 0.02, 0.08),
    Look(6, 0.25, 0.0, 0.12, 0.03),
    Look(10, 0.0, 0.0, 0.2),
)
LARGE_DRAWN = (Look(1, 0.05, 0.2), Look(2, 0.08, 0.12), Look(4, 0.17, 0.04), Look(8, 0.4))
RECORDED = (Look(1, 1.0),)
"""Noisy recorded answers confirm no single case, so the whole budget is here."""


def small(rounds: int) -> tuple[Look, ...]:
    """The first look is there to end a plain failure early."""
    return (
        Look(1, 0.03, 1.0),
        Look(rounds, 0.1, 0.17, 0.05, 0.06),
        Look(2 * rounds, 0.22, 0.0, 0.1, 0.03),
        Look(4 * rounds, 0.0, 0.0, 0.15),
    )


def single(rounds: int) -> tuple[Look, ...]:
    return (Look(rounds, 0.5, 0.0, 0.2),)
