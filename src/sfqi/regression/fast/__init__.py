"""The solvers that `solve` picks by default."""
