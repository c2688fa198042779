"""StarCraft II: the real game through pysc2, and a simulator with the same spaces."""
