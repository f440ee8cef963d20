"""Unit and regression tests for prompts, models and agents."""
