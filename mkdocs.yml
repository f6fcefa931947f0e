site_name: Ogive
theme:
  name: readthedocs
  highlightjs: false # It would be fetched from another host.
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: { warnings: false } # Types come from the signatures.
            show_source: false
            show_root_toc_entry: false
            separate_signature: true
nav:
  - index.md
  - Guides:
      - For teachers: teachers.md
      - For health researchers: analysis.md
      - For psychometricians: tutorial.md
      - For evaluating models: evaluating-models.md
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
      - calibration.md
      - models.md
      - blueprints.md
      - multistage.md
      - studies.md
      - serving.md
      - python.md
      - api.md
  - About:
      - validation.md
      - speed.md
      - architecture.md
