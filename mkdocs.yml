# `make site` builds the manual. Any warning, such as a broken link, fails the build.
site_name: pacwire
site_description: Measure what it costs to learn from many noisy parties
strict: true
use_directory_urls: false

nav:
  - Home: index.md
  - Which command do I need?: choosing.md
  - Tutorials:
      - tutorials/sites.md
      - tutorials/labels.md
      - tutorials/theory.md
  - Your own data:
      - tradeoff.md
      - no-rows.md
      - privacy.md
      - site-files.md
      - federated-learning.md
      - comparing-methods.md
      - saved-models.md
      - own-data.md
      - crowdsource.md
      - crowd-labels.md
      - labelling-jobs.md
      - certified.md
      - advice.md
      - tables.md
      - files.md
  - Protocols and theory:
      - protocols.md
      - algorithms.md
      - crowd-algorithms.md
      - scenarios.md
      - own-protocols.md
      - sweeps.md
      - papers.md
  - resilience.md
  - clusters.md
  - Reference:
      - counting.md
      - results.md
      - glossary.md
      - Python:
          - Overview: api.md
          - reference/pacwire.md
          - reference/pacwire.compressors.md
          - reference/pacwire.protocol.md
          - reference/pacwire.center.steps.md
          - reference/pacwire.learning.md
          - reference/pacwire.resilience.md
      - benchmarks.md
      - architecture.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # system fonts, so that a page loads nothing from the network
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      # The same anchors as on GitHub.
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

hooks:
  - tools/site_reference.py
  - tools/site_links.py

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: ["."]
          options:
            docstring_options:
              returns_multiple_items: false
              returns_named_value: false
              warn_missing_types: false
              warn_unknown_params: false # the keywords behind **options
            docstring_section_style: list
            extensions: ["tools/site_reference.py:DoctestExamples"]
            filters: ["!^_"]
            inherited_members: true
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
