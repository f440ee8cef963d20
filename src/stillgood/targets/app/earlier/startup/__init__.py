"""Goes first on the `PYTHONPATH` of every process that runs from an export."""
