"""Turning our ops into TensorFlow's nodes."""
