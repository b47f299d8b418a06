"""Ops that make, move and pick elements."""
