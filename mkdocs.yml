site_name: sfqi
site_description: Sparse multi-task fitted Q iteration
use_directory_urls: false # so that site/index.html opens without a server
hooks: [scripts/site_hooks.py]
watch: [src, config, reports]
extra_css: [site.css]

nav:
  - index.md
  - Tutorial: tutorial.md
  - ideas.md
  - Your logs:
      - your-data.md
      - logs.md
      - fitting.md
      - evaluating.md
      - report.md
      - families.md
  - The replication:
      - results.md
      - running.md
      - studies.md
      - config/README.md
      - cluster.md
      - claims.md
      - departures.md
      - outside-data.md
  - The library:
      - Examples and options: library.md
      - methods.md
      - beyond.md
      - benchmarks.md
  - API reference:
      - Regression: api/regression.md
      - Fitted Q iteration: api/fqi.md
      - Logs to a model: api/models.md
  - The code:
      - architecture.md
      - extending.md
      - changes.md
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
