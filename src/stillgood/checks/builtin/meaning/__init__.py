"""Checks on what an answer means, and on how it differs from an approved one."""
