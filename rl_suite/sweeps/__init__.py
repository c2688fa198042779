"""Many runs from one command: sweeps, searches and populations."""
