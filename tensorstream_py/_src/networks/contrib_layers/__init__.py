"""Layers whose variables are `weights` and `biases`, with their initializers and regularizers."""
