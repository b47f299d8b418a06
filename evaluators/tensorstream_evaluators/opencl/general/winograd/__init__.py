"""Convolutions with 3 x 3 filters on a CPU, by Winograd's F(2 x 2, 3 x 3): 16 products for 4 pixels, and not 36.

A *patch* is the 4 x 4 pixels that a square of 2 x 2 results is made from. Patches and filters go to a basis in which
they multiply element by element. Each of its 16 *planes* is then a matrix product over the channels.

Larger squares would save more, but lose digits, and would let a NaN reach results whose windows do not hold it.
"""

from tensorstream_py import ir

from ...kernel import Kernel, Target
from .filter_gradient import filter_gradient
from .filtering import filtering
from .forms import Convolution, FilterGradient, Filtering, convolution_of

__all__ = ["Convolution", "FilterGradient", "Filtering", "convolution_of", "kernels"]


def kernels(convolution: Convolution, out: ir.Value, target: Target) -> list[Kernel]:
    if isinstance(convolution, Filtering):
        return filtering(convolution, out, target)
    return filter_gradient(convolution, out, target)
