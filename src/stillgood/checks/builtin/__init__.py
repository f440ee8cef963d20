"""The built-in checks, a family a file."""
