site_name: tensorstream_py
strict: true
use_directory_urls: false  # so the site also opens as plain files
hooks: [tools/site_pages.py]
extra_css: [site.css]

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.prune, navigation.sections]

markdown_extensions:
  - attr_list
  - def_list
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

not_in_nav: /source/

nav:
  - Home: index.md
  - Learning:
      - Tutorial: tutorial.md
      - Porting a repository: porting.md
      - samples.md
      - Coming from elsewhere: migrating.md
  - Using:
      - derivatives.md
      - training.md
      - Accuracy: accuracy.md
      - loops.md
      - Linear algebra: linear-algebra.md
      - inputs.md
      - Files: files.md
      - model-libraries.md
      - imperative.md
      - inspection.md
      - distributed.md
      - performance.md
  - Inside:
      - architecture.md
      - opencl.md
      - row-tiles.md
      - numpy.md
      - adding-an-op.md
      - evaluators.md
      - contributing.md
  - Reference:
      - environment.md
      - glossary.md
      - api.md
