"""Testing derivative rules against finite differences."""

from __future__ import annotations  # or the annotations would import numpy.random, which takes time

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..autodiff.gradients import as_list, gradients
from ..autodiff.jacobians import jvp
from ..base import nest
from ..graph import Graph, Tensor, convert_to_tensor, name_scope
from ..ops.math.elementwise import add_n, cast
from ..ops.math.reductions import reduce_sum
from ..ops.state.variable_lists import global_variables, local_variables
from ..runtime.session import Session, get_default_session

# By the coarsest dtype involved: the relative error that passes, and the steps to try.
_SETTINGS = {"float64": (1e-6, (1e-3, 1e-4, 1e-5, 1e-2)), "float32": (1e-2, (1e-2, 3e-2, 1e-1, 2e-3))}
_STENCIL = {-2: 1 / 12, -1: -8 / 12, 1: 8 / 12, 2: -1 / 12}
_NEGLIGIBLE = 1e-3  # of the function's own size; a smaller slope is judged against that, not against itself

Run = Callable[[Any, Mapping[Tensor, Any]], Any]


def check_gradients(
    y: Any,
    xs: Any,
    feed_dict: Any = None,
    order: int = 1,
    *,
    tolerance: float | None = None,
    session: Session | None = None,
) -> float:
    """Raise `AssertionError` unless the derivatives of `y` by `xs` are right up to `order`, in both modes.

    Each order is compared with finite differences of the one below, along random directions. The result is the
    largest relative error. Variables keep their values in `session` or the default one, else take their initial ones.

    >>> from tensorstream_py import constant, tanh
    >>> x = constant([0.5, -1.0], "float64")
    >>> check_gradients(tanh(x), x, order=3, session=Session(evaluator="numpy")) < 1e-8
    True
    """
    ys, xs = [convert_to_tensor(each) for each in nest.flatten(y)], as_list(xs)
    if order < 1 or not ys or not xs:
        raise ValueError(f"check_gradients needs a y, an x and an order of 1 or more, but got {y!r}, {xs} and {order}")
    for x in [*ys, *xs]:
        if not isinstance(x, Tensor) or x.dtype.name not in _SETTINGS:
            raise TypeError(f"check_gradients needs float32 or float64 tensors, but got {x!r}")
    coarsest = min(x.dtype.name for x in [*ys, *xs])
    tolerance, steps = tolerance or _SETTINGS[coarsest][0], _SETTINGS[coarsest][1]
    random, worst = np.random.default_rng(0), 0.0
    with name_scope("check_gradients", values=xs), _runner(xs[0].graph, session, feed_dict or {}) as run:
        points = run(xs, {})
        start = add_n([cast(_scalar(each, value, random), coarsest) for each, value in zip(ys, run(ys, {}))])
        modes: dict[str, Callable[..., Tensor]] = {"reverse": _reverse_slope, "forward": jvp}
        for mode, slope_of in modes.items():
            function, size = start, 0.0
            for level in range(1, order + 1):
                directions = [random.uniform(-1, 1, np.shape(point)).astype(point.dtype) for point in points]
                slopes = [slope_of(function, x, direction) for x, direction in zip(xs, directions)]
                value, claims = run([function, slopes], {})
                size = max(size, abs(value))
                for x, point, direction, claim in zip(xs, points, directions, claims):
                    estimates = (_difference(run, function, x, point, direction, step) for step in steps)
                    error, estimate = _closest(claim, estimates, _NEGLIGIBLE * size, tolerance)
                    if not error <= tolerance:
                        raise AssertionError(
                            f"The derivative of order {level} of {ys[0].name!r} by {x.name!r} is wrong in {mode} mode: "
                            f"in a random direction the rules give {claim:.8g}, and finite differences {estimate:.8g}"
                        )
                    worst = max(worst, error)
                function = add_n(slopes)
    return float(worst)


def _scalar(y: Tensor, value: np.ndarray, random: np.random.Generator) -> Tensor:
    """A random function of `y`. It is not linear, so that higher orders also test the derivative by a rule's head."""
    linear, quadratic = random.uniform(0.5, 1.5, (2, *np.shape(value)))
    return reduce_sum(y * (linear + y * (0.25 * quadratic / max(np.abs(value).max(initial=0), 1))))


def _reverse_slope(function: Tensor, x: Tensor, direction: np.ndarray) -> Tensor:
    (gradient,) = gradients(function, x, unconnected_gradients="zero", mode="reverse")
    return cast(reduce_sum(convert_to_tensor(gradient) * direction), function.dtype)


def _difference(run: Run, function: Tensor, x: Tensor, point: Any, direction: np.ndarray, step: float) -> float:
    values = (weight * float(run(function, {x: point + at * step * direction})) for at, weight in _STENCIL.items())
    return sum(values) / step


def _closest(claim: float, estimates: Iterator[float], floor: float, enough: float) -> Sequence[float]:
    """The relative error and the estimate of the best step: a long one may cross a kink, a short one is noisy."""
    best = (np.inf, np.nan)
    for estimate in estimates:
        error = 0.0 if claim == estimate else abs(claim - estimate) / max(abs(claim), abs(estimate), floor)
        best = (error, estimate) if error < best[0] or np.isnan(best[1]) else best
        if error <= enough:
            break
    return best


@contextlib.contextmanager
def _runner(graph: Graph, session: Session | None, feed_dict: Mapping[Any, Any]) -> Iterator[Run]:
    """Runs with some feeds changed. Each draws the same random numbers, and none changes a variable."""
    default = get_default_session()
    session = session or (default if default and default.graph is graph else None)
    with contextlib.nullcontext(session) if session else Session(graph=graph) as owner:
        if session is None:
            owner.run([variable.initializer for variable in global_variables() + local_variables()], feed_dict)
        fed = {graph.as_graph_element(key): value for key, value in feed_dict.items()}

        def run(fetches: Any, changed: Mapping[Tensor, Any]) -> Any:
            with owner._rehearsal():
                return owner.run(fetches, {**fed, **changed})

        yield run
