"""Keras as a builder of graphs. Training is left to `tf.train` and a session."""
