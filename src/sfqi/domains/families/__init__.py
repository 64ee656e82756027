"""Families of related tasks with known truth, for testing `fit` and `evaluate` on their logs."""
