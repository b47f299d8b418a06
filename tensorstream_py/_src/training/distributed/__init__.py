"""Collectives and optimizers for several ranks, on MPI."""
