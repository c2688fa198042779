"""What a process has of its own machine: cores, GPUs, signals, files and programs."""
