"""Pure functions over text: JSON, Markdown, templates, figures and privacy."""
