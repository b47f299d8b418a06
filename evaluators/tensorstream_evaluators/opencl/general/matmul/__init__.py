"""The kernels of a `Product`."""

from ...kernel import Kernel, Stored, Target
from ..products import Product
from .base import Parts
from .groups import GpuMultiplier
from .panels import PanelMultiplier
from .registers import CpuMultiplier

__all__ = ["Parts", "multiply"]


def multiply(product: Product, out: Stored, parts: Parts | None, target: Target) -> Kernel:
    if not target.is_cpu:
        return GpuMultiplier(product, out, parts, target).write()
    multiplier = PanelMultiplier if product.suits_panels(target.width(out.dtype)) else CpuMultiplier
    return multiplier(product, out, parts, target).write()
