"""Trained agents in other programs: as Python objects, and as SavedModels."""
