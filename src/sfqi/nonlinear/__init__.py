"""Flexible regression on a state, an action and a task, with features that all tasks share."""
