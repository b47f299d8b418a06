"""`--optimizer`: another method in the place of `ScipyOptimizerInterface`, in a script that is not edited."""

import importlib
import sys
from collections.abc import Iterable, Mapping
from types import ModuleType
from typing import Any

from ..graph import Tensor

# For each choice: its class, and how many of L-BFGS-B's iterations one of its own stands for.
CHOICES = {"gauss-newton": ("GaussNewtonOptimizerInterface", 50), "broyden": ("BroydenOptimizerInterface", 1)}
LEAST_ITERATIONS = 20  # unless the script asks for fewer
_SCIPYS_MAXITER = 15_000

# DeepXDE has a copy of TensorFlow's class.
_COPIES = ["deepxde.optimizers.tensorflow_compat_v1.scipy_optimizer"]


def replace_scipy_interface(choice: str) -> None:
    opt = importlib.import_module("tensorstream_py.contrib.opt")
    class_name, worth = CHOICES[choice]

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
            maxiter = min(asked, max(asked // worth, LEAST_ITERATIONS))
            across_ranks = {key: keywords[key] for key in keywords.keys() & {"op", "across_ranks"}}
            super().__init__(loss, var_list, {"maxiter": maxiter}, **across_ranks)

    vars(opt)["ScipyOptimizerInterface"] = ScipyOptimizerInterface
    for name in _COPIES:
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name])["ScipyOptimizerInterface"] = ScipyOptimizerInterface
