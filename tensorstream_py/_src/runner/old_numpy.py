"""What NumPy allowed in TensorFlow 1's day, and scripts of that day rely on."""

import functools
from typing import Any

import numpy as np

from ..runtime.fetches import Fetches

_REMOVED_NAMES = {
    **{builtin.__name__: builtin for builtin in (float, int, complex, object, str)},
    **{"float_": np.float64, "Inf": np.inf, "infty": np.inf, "NaN": np.nan, "product": np.prod},
    "asscalar": lambda array: array.item(),
}


class SingleElement(np.ndarray):
    """An array of one element that passes for a number, as in `"%f" % session.run(variable_of_shape_1)`."""

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """What is computed from it stays like it only while it has one element."""
        plain = np.asarray(array)
        return plain[()] if return_scalar else plain.view(SingleElement) if plain.size == 1 else plain

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.asarray(self).__reduce_ex__(protocol)


def restore() -> None:
    vars(np).update({name: value for name, value in _REMOVED_NAMES.items() if name not in vars(np)})
    reshape: Any = np.reshape

    @functools.wraps(reshape)
    def with_old_keyword(*args: Any, newshape: Any = None, **keywords: Any) -> Any:
        return reshape(*args, **keywords) if newshape is None else reshape(*args, newshape, **keywords)

    vars(np)["reshape"] = with_old_keyword
    Fetches.single_element_type = SingleElement
