"""Keras layers, action distributions and optimisers. None of it knows about the cluster."""
