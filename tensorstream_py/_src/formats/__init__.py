"""Checkpoints, graphs, event files and images, ours and TensorFlow's."""
