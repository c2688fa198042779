"""What a forked process does: serve, train, evaluate, or be the chief."""
