"""Turns a config into processes, and gives their roles shared state. It knows no algorithm."""
