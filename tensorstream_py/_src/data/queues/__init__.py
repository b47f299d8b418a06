"""Queues, and the readers that take the names of files from them."""
