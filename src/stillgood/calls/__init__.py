"""The only way to a model: the cache, budgets, retries, concurrency and counting."""
