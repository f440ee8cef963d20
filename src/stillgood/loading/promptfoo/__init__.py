"""Reads a promptfoo config into suites: one for each prompt and provider."""
