"""Streams of samples."""

from enum import IntEnum


class Stream(IntEnum):
    """The first of the sample indices that are set aside for one purpose.

    An index is in the cache key and is added to a model's seed, so a stream's samples are independent of
    every other's. Changing a number would lose the answers that users have cached.
    """

    RUNS = 0
    COVERAGE_SECOND_LOOK = 10_000
    BLAME = 100_000
    DRAFT = 1_000_000
