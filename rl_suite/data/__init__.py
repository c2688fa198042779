"""Experience, in NumPy: collecting it, storing it and summarising it."""
