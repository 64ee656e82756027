"""Multi-task regression: the problem, its penalties, its certificate and its solvers."""
