"""Distributed reinforcement learning on TensorFlow, configured with Hydra."""
