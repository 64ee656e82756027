"""From logs to policies: fitting, the model and its file, evaluation and the report."""
