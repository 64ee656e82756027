"""One module an experiment: its settings, its jobs, its tables and its claims."""
