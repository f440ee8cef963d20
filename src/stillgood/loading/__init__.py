"""Files to a `Suite`, with file and line in each error."""
