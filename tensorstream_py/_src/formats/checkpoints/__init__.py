"""Checkpoints: `native` is our format, `bundle` is TensorFlow's, and `saver` uses both."""
