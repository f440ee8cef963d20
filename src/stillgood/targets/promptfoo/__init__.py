"""The providers of a promptfoo config, each with one of its prompts."""
