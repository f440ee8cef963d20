"""Wire formats: one codec each, for requests, replies and streams."""
