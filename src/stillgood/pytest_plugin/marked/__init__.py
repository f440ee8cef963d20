"""Marked tests: the user's own, sampled and judged as a suite's cases are."""
