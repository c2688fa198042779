"""The launchers of rl_suite. Hydra finds plugins only under `hydra_plugins`."""
