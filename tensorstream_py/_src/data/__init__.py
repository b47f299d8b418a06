"""Input: data sets, pipelines, queues, readers, and the ops that parse what they read."""
