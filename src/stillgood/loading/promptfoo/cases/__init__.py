"""A config's tests, wherever they are written."""
