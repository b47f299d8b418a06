"""What TensorBoard shows: the ops that make summaries, and the event files that hold them."""
