"""Placeholders, identities, checks, and calls to Python."""
