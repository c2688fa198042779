"""Batches of environments behind one interface, `base.VectorEnv`."""
