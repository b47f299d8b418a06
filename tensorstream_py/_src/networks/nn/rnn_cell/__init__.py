"""Cells, which take an input and a state to an output and the next state."""
