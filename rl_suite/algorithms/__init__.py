"""One module per algorithm, each written against `base`."""
