"""`tf.data`. A dataset is a description; each session opens it as a chain of Python generators."""
