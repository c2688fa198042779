site_name: rl_suite
site_description: Distributed reinforcement learning on TensorFlow, configured with Hydra
use_directory_urls: false  # so that the site also opens from a folder
exclude_docs: tools/
hooks: [docs/tools/site_hooks.py]

theme:
  name: material
  font: false
  features: [navigation.sections, navigation.footer, content.code.copy, search.highlight]
extra_css: [site.css]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            heading_level: 2
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_signature_annotations: true
            separate_signature: true
            members_order: source

markdown_extensions:
  - tables
  - toc: {permalink: true}
  - pymdownx.highlight
  - pymdownx.superfences

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Start:
      - Overview: index.md
      - tutorial.md
      - from-sb3.md
      - machines.md
      - changelog.md
  - Training:
      - configuration.md
      - runs.md
      - demonstrations.md
      - after-training.md
      - python.md
      - troubleshooting.md
      - extending.md
  - Algorithms:
      - Choosing an algorithm: algorithms.md
      - algorithms/a3c.md
      - algorithms/ppo.md
      - algorithms/impala.md
      - algorithms/feudal.md
      - algorithms/dqn.md
      - algorithms/continuous.md
      - algorithms/replay.md
  - Tasks:
      - games.md
      - own-game.md
      - starcraft.md
      - painting.md
      - several-agents.md
      - batches.md
  - At scale:
      - clusters.md
      - populations.md
      - scaling.md
      - reliability.md
      - security.md
  - Measurements:
      - results.md
      - performance.md
  - Reference:
      - reference/config.md
      - reference/tuning.md
      - reference/environments.md
      - reference/metrics.md
      - reference/files.md
      - reference/api.md
      - reference/interfaces.md
      - reference/costs.md
  - Development:
      - architecture.md
      - reference/internals.md
      - contributing.md
