"""Sparse tensors. Each function works on the stored entries, in ordinary ops, and so differentiates to any order."""
