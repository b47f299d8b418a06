"""Sharing the cores between BLAS and the evaluator."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...base import extras


def _blas_pools() -> Any:
    threadpoolctl = extras.require("threadpoolctl", "scipy", "An optimizer outside the graph")
    return threadpoolctl.ThreadpoolController().select(user_api="blas")


def with_one_blas_thread(callback: Callable[..., Any]) -> Callable[..., Any]:
    """Even a norm in a script's callback would leave NumPy's BLAS threads spinning beside SciPy's."""
    pools = _blas_pools()

    def call(*args: Any) -> Any:
        with pools.limit(limits=1):
            return callback(*args)

    return call


@contextlib.contextmanager
def one_blas_thread() -> Iterator[Callable[[Callable[..., Any]], Callable[..., Any]]]:
    """Idle BLAS threads spin, and would take the cores from the evaluator after each of SciPy's small products.

    Yields a decorator that gives a function the threads back.
    """
    pools = {pool: pool.num_threads for pool in _blas_pools().lib_controllers}

    def limit(is_limited: bool) -> None:
        for pool, threads in pools.items():
            pool.set_num_threads(1 if is_limited else threads)

    def with_all_threads(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(x: np.ndarray) -> Any:
            limit(False)
            result = function(x)
            limit(True)
            return result

        return call

    limit(True)
    try:
        yield with_all_threads
    finally:
        limit(False)
