"""The OpenCL evaluator: generated, fused kernels, with variables kept on the device."""
