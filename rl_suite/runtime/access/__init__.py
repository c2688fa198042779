"""Keeps other users and other hosts away from the parameter servers."""
