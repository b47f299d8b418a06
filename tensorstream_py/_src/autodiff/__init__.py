"""Differentiation of graphs: the reverse walk, forward mode, and the proof that one may stand in for the other."""
