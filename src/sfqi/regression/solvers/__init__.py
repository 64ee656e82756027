"""The solvers that `solve` picks by default. `choice` says which serves what."""
