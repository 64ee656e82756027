"""The paper: one Markdown source, filled from the tables, as a PDF and as a web page."""
