"""TensorFlow-1-style graphs with derivatives of any order, on NumPy or OpenCL."""
