"""The Python API: `Suite`, `expect`, `Conversation`, `load` and `load_prompt`."""
