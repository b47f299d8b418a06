"""What scripts ask about the machine."""

from typing import Any, NamedTuple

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


class PhysicalDevice(NamedTuple):
    name: str
    device_type: str


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """The CPU, and each GPU that works, under TensorFlow's names for them."""
    kinds = {"CPU": 1}
    if device_type != "CPU":
        kinds["GPU"] = sum(device.device_type == "GPU" and not device.problem for device in list_devices())
    found = [
        PhysicalDevice(f"/physical_device:{kind}:{n}", kind) for kind, count in kinds.items() for n in range(count)
    ]
    return [device for device in found if device_type in (None, device.device_type)]
