"""The two loops that train every algorithm, and what they share."""
