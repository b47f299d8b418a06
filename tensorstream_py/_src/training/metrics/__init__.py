"""`tf.metrics`. Each gives a value and an update, and accumulates in local variables."""
