"""Plays, films and scores episodes and matches with fixed weights."""
