"""An application as it was at an earlier commit, run from a copy of its files."""
