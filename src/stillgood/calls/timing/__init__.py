"""Time limits on calls."""
