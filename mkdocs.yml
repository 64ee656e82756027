site_name: sfqi
site_description: Sparse multi-task fitted Q iteration
use_directory_urls: false # so that site/index.html opens without a server
hooks: [scripts/site_hooks.py]
watch: [src, config, reports]
extra_css: [site.css]

nav:
  - index.md
  - How to:
      - running.md
      - studies.md
      - audit.md
      - tutorial.md
      - library.md
      - "Notebook: a tour": reports/notebooks/tour.html
      - "Notebook: an audit": reports/notebooks/solver_audit.html
  - Reference:
      - your-data.md
      - logs.md
      - fitting.md
      - evaluating.md
      - config/README.md
      - Regression: api/regression.md
      - Fitted Q iteration: api/fqi.md
      - Logs to a model: api/models.md
      - changes.md
  - Background:
      - ideas.md
      - methods.md
      - departures.md
  - Measurements:
      - results.md
      - families.md
      - outside-data.md
      - benchmarks.md
  - The code:
      - extending.md
      - architecture.md
not_in_nav: /*/**/index.md

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  palette: { primary: white, accent: blue }
  features: [content.code.copy, navigation.sections, navigation.footer]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            # The signatures have the types, and most docstrings need no entry for each argument.
            docstring_options: { warn_missing_types: false }
            docstring_section_style: list
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_root_full_path: false
            show_signature_annotations: true
            show_source: false
