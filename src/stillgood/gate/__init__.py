"""Tallies in; the next draws or a decision out."""
