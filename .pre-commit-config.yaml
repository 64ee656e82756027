# The hooks use the versions in uv.lock, as CI does.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: uv run ruff check --fix
        language: system
        types_or: [python, jupyter]
      - id: ruff-format
        name: ruff format
        entry: uv run ruff format
        language: system
        types_or: [python, jupyter]
      - id: snakefmt
        name: snakefmt
        entry: uv run snakefmt
        language: system
        files: (Snakefile|\.smk)$
      - id: mypy
        name: mypy
        entry: uv run mypy
        language: system
        files: ^src/
        pass_filenames: false
      - id: imports
        name: direction of imports
        entry: uv run lint-imports
        language: system
        files: ^src/
        pass_filenames: false
