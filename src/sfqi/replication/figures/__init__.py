"""One module a figure: `draw(table)` turns the table of the same name into it."""
