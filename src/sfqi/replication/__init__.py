"""The experiments, tables, figures and report that the pipeline builds."""
