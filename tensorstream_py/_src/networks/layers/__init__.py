"""Each layer as a class, and as a function that makes one and calls it once."""
