"""The reference: what is known about each case before the change."""
