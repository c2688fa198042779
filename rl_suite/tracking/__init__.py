"""Shows a run as it goes, on the terminal and in W&B. Both only read the run directory."""
