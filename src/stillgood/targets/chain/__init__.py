"""Chains: targets in a row."""
