"""Probability distributions. Each holds a batch of them, whose parameters broadcast."""
