"""Ops on strings: their parts, the numbers and examples in them, and tables of them. All run on the host."""
