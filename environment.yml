# Snakemake is not on conda-forge, so everything but Python comes through pip.
name: sfqi
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  # For `snakemake --sdm conda`.
  - conda>=24.7.1
  - pip:
      - --editable .[replication]
