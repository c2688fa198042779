"""A user's own classes and functions: finding them by name, and passing them to other processes."""
