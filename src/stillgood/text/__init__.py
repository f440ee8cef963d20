"""Functions over text: JSON, Markdown, templates, figures and privacy."""
