"""`draft`: cases that a model writes, kept where they are shown to catch something."""
