"""Prompt files, with a reader for each format."""
