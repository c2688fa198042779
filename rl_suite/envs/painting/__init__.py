"""Environments in which an agent copies a target picture, one stroke at a time."""
