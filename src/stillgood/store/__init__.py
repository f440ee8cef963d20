"""Files and databases: the cache, history, baselines and goldens."""
