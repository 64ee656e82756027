"""Compiled arithmetic. A kernel may call routines of this folder or of its own file only."""
