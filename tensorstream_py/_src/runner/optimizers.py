"""`--optimizer`: another method in the place of `ScipyOptimizerInterface`, in a script that is not edited."""

import importlib
import math
import sys
from collections.abc import Iterable, Mapping
from types import ModuleType
from typing import Any

from ..graph import Tensor

# For each choice: its class, and the most iterations that it takes, however many the script allows L-BFGS-B.
CHOICES = {"gauss-newton": ("GaussNewtonOptimizerInterface", 100), "broyden": ("BroydenOptimizerInterface", math.inf)}
_SCIPYS_MAXITER = 15_000

# DeepXDE has a copy of TensorFlow's class.
_COPIES = ["deepxde.optimizers.tensorflow_compat_v1.scipy_optimizer"]


def replace_scipy_interface(choice: str) -> None:
    opt = importlib.import_module("tensorstream_py.contrib.opt")
    class_name, most_iterations = CHOICES[choice]

    class ScipyOptimizerInterface(getattr(opt, class_name)):  # type: ignore[misc]
        """It takes SciPy's arguments, and of the options keeps only the limit on iterations."""

        def __init__(
            self,
            loss: Tensor,
            var_list: Iterable[Any] | None = None,
            equalities: Any = None,
            inequalities: Any = None,
            var_to_bounds: Any = None,
            *,
            options: Mapping[str, Any] | None = None,
            **keywords: Any,
        ) -> None:
            if any(given is not None for given in (equalities, inequalities, var_to_bounds)):
                raise ValueError(f"--optimizer {choice} cannot keep bounds or constraints, which this script sets")
            asked = int((options or {}).get("maxiter") or _SCIPYS_MAXITER)
            maxiter = min(asked, most_iterations)
            across_ranks = {key: keywords[key] for key in keywords.keys() & {"op", "across_ranks"}}
            super().__init__(loss, var_list, {"maxiter": maxiter}, **across_ranks)

    vars(opt)["ScipyOptimizerInterface"] = ScipyOptimizerInterface
    for name in _COPIES:
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name])["ScipyOptimizerInterface"] = ScipyOptimizerInterface
