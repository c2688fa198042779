"""Alpha-beta search over a value network, in compiled code and without TensorFlow."""
