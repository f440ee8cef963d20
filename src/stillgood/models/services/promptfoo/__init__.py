"""Models that are asked as promptfoo asks them, where that differs from our own requests."""
