"""`tf.test`: what scripts ask about the machine."""

from typing import Any

from .evaluator import list_devices


def is_gpu_available(cuda_only: bool = False, min_cuda_compute_capability: Any = None) -> bool:
    """Whether an evaluator has a GPU that works. None of them is a CUDA device."""
    return not cuda_only and any(device.device_type == "GPU" and not device.problem for device in list_devices())


def gpu_device_name() -> str:
    """The name "/device:GPU:0" if a GPU is available, and otherwise the empty string."""
    return "/device:GPU:0" if is_gpu_available() else ""


def is_built_with_cuda() -> bool:
    """False: GPUs are reached through OpenCL."""
    return False


def is_built_with_gpu_support() -> bool:
    """True, whether or not this machine has a GPU; see `is_gpu_available`."""
    return True
