"""Optimizers that run outside the graph."""
