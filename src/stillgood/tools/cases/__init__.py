"""`harvest` and `stress`: new cases."""
