"""The Group Lasso across tasks, and the Lasso as its case of one task."""
