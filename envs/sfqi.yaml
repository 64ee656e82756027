# What the jobs need under `--sdm conda`. They import sfqi from src/.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - --requirement requirements.txt
