"""The functions that the rules call, one module a stage."""
