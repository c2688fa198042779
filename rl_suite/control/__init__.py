"""Starts runs and loads them. The command line and the Python API are both fronts on this."""
