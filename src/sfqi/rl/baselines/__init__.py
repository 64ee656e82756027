"""Single-task methods that the thesis describes and does not run."""
