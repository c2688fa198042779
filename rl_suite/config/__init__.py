"""From a command line's overrides to a checked job. Hydra stays in here and in `cli`."""
