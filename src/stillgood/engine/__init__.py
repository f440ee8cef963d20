"""The only place that schedules: concurrency, budgets and follow-up draws."""
