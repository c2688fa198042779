"""Forks the roles from one interpreter, and ends those that are frozen or stuck."""
