"""Sweepers that Hydra finds by this package's place."""
