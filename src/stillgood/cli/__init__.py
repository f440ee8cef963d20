"""The `stillgood` command."""
