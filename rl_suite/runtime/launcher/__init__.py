"""The process that a user starts: it takes the run directory, and supervises all others."""
