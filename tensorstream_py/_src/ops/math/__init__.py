"""Ops that compute numbers."""
