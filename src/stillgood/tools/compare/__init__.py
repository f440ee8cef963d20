"""`compare`: prompts by models, side by side."""
