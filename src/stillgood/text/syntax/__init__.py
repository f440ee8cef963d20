"""The ways in which prompts are written: styles of placeholder, Handlebars and role lines."""
