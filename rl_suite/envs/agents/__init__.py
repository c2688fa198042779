"""Environments with several agents, by PettingZoo's interfaces. Each agent has a seat."""
