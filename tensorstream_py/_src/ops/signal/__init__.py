"""Fourier transforms, and the framing of signals."""
