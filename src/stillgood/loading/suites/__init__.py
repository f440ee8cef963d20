"""Suite files: finding them, and reading them as they are and as they were."""
