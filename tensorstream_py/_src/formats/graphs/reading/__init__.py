"""Building our ops from TensorFlow's nodes."""
