# What the jobs need under `--sdm conda`, at the versions in uv.lock. They import sfqi from src/.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - beautifulsoup4==4.15.0
      - clarabel==0.11.1
      - cvxpy==1.9.4
      - ipykernel==7.4.0
      - jinja2==3.1.6
      - matplotlib==3.11.2
      - nbconvert==7.18.0
      - numba==0.68.1
      - numpy==2.4.6
      - pandas==3.1.2
      - pyarrow==27.0.0
      - scikit-learn==1.9.1
      - scipy==1.17.1
      - scs==3.4.0
      - tqdm==4.70.2
      - pydantic==2.14.4
      - typing-extensions==4.16.0
      - threadpoolctl==3.8.0
      - pypandoc-binary==1.17
