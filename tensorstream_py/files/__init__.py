"""Checkpoints, graphs and event files, ours and TensorFlow's. Internal: `train`, `summary` and `gfile` show it."""
