site_name: Ogive
theme:
  name: readthedocs
  highlightjs: false # It would be fetched from another host.
extra_css: [theme/style.css]
hooks: [docs/theme/hooks.py]
exclude_docs: "*.py*"
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: { warnings: false } # Types come from the signatures.
            extensions: [docs/theme/public.py]
            filters: ["!^_"]
            inherited_members: true
            show_bases: false
            show_labels: false
            show_source: false
            show_root_toc_entry: false
            separate_signature: true
nav:
  - index.md
  - Guides:
      - For teachers: teachers.md
      - For health researchers: health.md
      - For psychometricians: tutorial.md
      - For evaluating models: new-model.md
      - choosing.md
      - operating.md
      - lti.md
  - Reference:
      - designs.md
      - scores.md
      - unanswered.md
      - files.md
      - questions.md
      - importing.md
      - Calibration: calibration.md
      - More models: models.md
      - Analysis: analysis.md
      - blueprints.md
      - multistage.md
      - evaluating-models.md
      - Studies: studies.md
      - serving.md
      - python.md
      - api.md
  - About:
      - changelog.md
      - validation.md
      - speed.md
      - architecture.md
