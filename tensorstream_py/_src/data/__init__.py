"""Getting data into a graph."""
