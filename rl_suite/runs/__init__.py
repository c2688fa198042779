"""The files of a run directory. Nothing here imports TensorFlow or unpickles anything."""
