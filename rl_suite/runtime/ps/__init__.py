"""The parameter servers, and their clients: the shared state, and every operation on it."""
