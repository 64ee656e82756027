"""Reading logs: from a source to a table, and from a table to transitions."""
