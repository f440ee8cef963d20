"""Views of a `Run`."""
