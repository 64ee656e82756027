"""The thesis's own solvers, written to be read beside their pseudocode."""
