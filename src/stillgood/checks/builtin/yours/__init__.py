"""Checks that the user writes."""
