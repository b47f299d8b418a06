"""`tf.test`: unit tests of graphs."""

import contextlib
import functools
import random
import re
import tempfile
import unittest
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ..autodiff.gradients import gradients
from ..base import errors, nest
from ..graph import Tensor, convert_to_tensor, get_default_graph, reset_default_graph
from ..ops.core.basics import placeholder
from ..ops.math.random import set_random_seed
from ..runtime.session import Session, get_default_session

_SEED = 87654321  # TensorFlow's


@functools.cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="tensorstream-test-")


def get_temp_dir() -> str:
    """A folder that is removed when the process ends."""
    return _folder().name


def main(argv: list[str] | None = None) -> None:
    """Run the tests of the script, and exit."""
    unittest.main(argv=argv)


class TestCase(unittest.TestCase):
    """Each test starts with an empty default graph and fixed seeds. The assertions take tensors as well as arrays."""

    _session: Session | None = None
    _temp_dir: str | None = None

    def setUp(self) -> None:
        """Empty the default graph, and seed it, Python and NumPy."""
        random.seed(_SEED)
        np.random.seed(_SEED)
        reset_default_graph()
        set_random_seed(_SEED)

    def get_temp_dir(self) -> str:
        """A folder of this test's own."""
        self._temp_dir = self._temp_dir or tempfile.mkdtemp(dir=get_temp_dir())
        return self._temp_dir

    @contextlib.contextmanager
    def session(
        self, graph: Any = None, config: Any = None, use_gpu: bool = False, force_gpu: bool = False
    ) -> Iterator[Session]:
        """A new session, which is the default in the block and is closed after it."""
        with Session(graph=graph, config=config) as session:
            yield session

    @contextlib.contextmanager
    def cached_session(
        self, graph: Any = None, config: Any = None, use_gpu: bool = False, force_gpu: bool = False
    ) -> Iterator[Session]:
        """Like `session`, but the test gets the same one again for the same graph."""
        if self._session is None or self._session.graph is not (graph or get_default_graph()):
            self._session = Session(graph=graph, config=config)
            self.addCleanup(self._session.close)
        with self._session.graph.as_default(), self._session.as_default():
            yield self._session

    @property  # a method of this name would be run as a test
    def test_session(self) -> Callable[..., Any]:
        return self.cached_session

    def evaluate(self, tensors: Any) -> Any:
        """Run `tensors` in the default session, or else in the cached one."""
        if (session := get_default_session()) is not None:
            return session.run(tensors)
        with self.cached_session() as session:
            return session.run(tensors)

    def _array(self, x: Any) -> np.ndarray:
        has_tensors = any(isinstance(leaf, Tensor) for leaf in nest.flatten(x))
        return np.asarray(self.evaluate(convert_to_tensor(x)) if has_tensors else x)

    def _pair(self, a: Any, b: Any, msg: str | None) -> tuple[np.ndarray, np.ndarray]:
        a, b = self._array(a), self._array(b)
        self.assertEqual(a.shape, b.shape, msg or "The shapes differ")
        return a, b

    def assertAllClose(self, a: Any, b: Any, rtol: float = 1e-6, atol: float = 1e-6, msg: str | None = None) -> None:
        """Fail unless two arrays, or structures of them, have the same shapes and nearly the same elements."""
        a, b = (x._asdict() if hasattr(x, "_asdict") else x for x in (a, b))
        if isinstance(a, dict):
            self.assertCountEqual(a, b, msg)
            parts = [(a[key], b[key]) for key in a]
        elif isinstance(a, (list, tuple)) and isinstance(b, (list, tuple)) and not all(map(np.isscalar, a)):
            self.assertEqual(len(a), len(b), msg)
            parts = list(zip(a, b))
        else:
            return np.testing.assert_allclose(*self._pair(a, b, msg), rtol, atol, err_msg=msg or "")
        for pair in parts:
            self.assertAllClose(*pair, rtol, atol, msg)

    def assertNotAllClose(self, a: Any, b: Any, **kwargs: Any) -> None:
        """Fail if `assertAllClose` would pass."""
        self.assertRaises(AssertionError, self.assertAllClose, a, b, **kwargs)

    def assertAllCloseAccordingToType(
        self,
        a: Any,
        b: Any,
        rtol: float = 1e-6,
        atol: float = 1e-6,
        float_rtol: float = 1e-6,
        float_atol: float = 1e-6,
        half_rtol: float = 1e-3,
        half_atol: float = 1e-3,
        msg: str | None = None,
    ) -> None:
        """`assertAllClose`, with the tolerances of the coarser dtype."""
        a, b = self._pair(a, b, msg)
        for dtype, own in {np.float32: (float_rtol, float_atol), np.float16: (half_rtol, half_atol)}.items():
            if dtype in (a.dtype, b.dtype):
                rtol, atol = max(rtol, own[0]), max(atol, own[1])
        self.assertAllClose(a, b, rtol, atol, msg)

    def assertAllEqual(self, a: Any, b: Any, msg: str | None = None) -> None:
        """Fail unless two arrays have the same shape and elements. NaN equals NaN."""
        np.testing.assert_array_equal(*self._pair(a, b, msg), err_msg=msg or "")

    def assertNear(self, f1: float, f2: float, err: float, msg: str | None = None) -> None:
        """Fail unless two numbers differ by at most `err`."""
        self.assertTrue(f1 == f2 or abs(f1 - f2) <= err, msg or f"{f1} and {f2} differ by more than {err}")

    def assertArrayNear(self, farray1: Any, farray2: Any, err: float, msg: str | None = None) -> None:
        """Fail unless each pair of elements differs by at most `err`."""
        self.assertAllClose(farray1, farray2, 0, err, msg)

    def assertNDArrayNear(self, ndarray1: Any, ndarray2: Any, err: float, msg: str | None = None) -> None:
        """Fail unless the norm of the difference is less than `err`."""
        self.assertLess(float(np.linalg.norm(np.subtract(*self._pair(ndarray1, ndarray2, msg)))), err, msg)

    def assertAllGreater(self, a: Any, comparison_target: Any) -> None:
        """Fail unless every element exceeds the target."""
        self.assertGreater(self._array(a).min(), comparison_target)

    def assertAllGreaterEqual(self, a: Any, comparison_target: Any) -> None:
        """Fail unless every element is at least the target."""
        self.assertGreaterEqual(self._array(a).min(), comparison_target)

    def assertAllLess(self, a: Any, comparison_target: Any) -> None:
        """Fail unless every element is below the target."""
        self.assertLess(self._array(a).max(), comparison_target)

    def assertAllLessEqual(self, a: Any, comparison_target: Any) -> None:
        """Fail unless every element is at most the target."""
        self.assertLessEqual(self._array(a).max(), comparison_target)

    def assertAllInRange(
        self,
        target: Any,
        lower_bound: Any,
        upper_bound: Any,
        open_lower_bound: bool = False,
        open_upper_bound: bool = False,
    ) -> None:
        """Fail unless every element lies between the bounds."""
        values = self._array(target)
        (self.assertAllGreater if open_lower_bound else self.assertAllGreaterEqual)(values, lower_bound)
        (self.assertAllLess if open_upper_bound else self.assertAllLessEqual)(values, upper_bound)

    def assertAllInSet(self, target: Any, expected_set: Any) -> None:
        """Fail unless every element is in the set."""
        self.assertEqual(set(self._array(target).ravel().tolist()).difference(expected_set), set())

    def assertDTypeEqual(self, target: Any, expected_dtype: Any) -> None:
        """Fail unless the value has this NumPy dtype."""
        self.assertEqual(self._array(target).dtype, expected_dtype)

    def assertShapeEqual(self, np_array: np.ndarray, tf_tensor: Tensor, msg: str | None = None) -> None:
        """Fail unless the tensor's static shape is that of the array."""
        self.assertEqual(list(np_array.shape), tf_tensor.shape.as_list(), msg)

    def assertLen(self, container: Any, expected_len: int, msg: str | None = None) -> None:
        """Fail unless the container has this length."""
        self.assertEqual(len(container), expected_len, msg)

    def assertEmpty(self, container: Any, msg: str | None = None) -> None:
        """Fail if the container holds anything."""
        self.assertLen(container, 0, msg)

    def assertStartsWith(self, actual: str, expected_start: str, msg: str | None = None) -> None:
        """Fail unless the text starts so."""
        self.assertEqual(actual[: len(expected_start)], expected_start, msg)

    @contextlib.contextmanager
    def assertRaisesWithPredicateMatch(self, exception_type: Any, expected_err_re_or_predicate: Any) -> Iterator[None]:
        """Fail unless the block raises such an exception, whose text has the pattern or which the function accepts."""
        with self.assertRaises(exception_type) as caught:
            yield
        expected, error = expected_err_re_or_predicate, caught.exception
        self.assertTrue(expected(error) if callable(expected) else re.search(expected, str(error)), repr(error))

    def assertRaisesOpError(self, expected_err_re_or_predicate: Any) -> contextlib.AbstractContextManager[None]:
        """`assertRaisesWithPredicateMatch` for the errors of a run."""
        return self.assertRaisesWithPredicateMatch(errors.OpError, expected_err_re_or_predicate)

    # Names that unittest has dropped
    assertEquals = unittest.TestCase.assertEqual
    assertItemsEqual = unittest.TestCase.assertCountEqual
    assertRaisesRegexp = unittest.TestCase.assertRaisesRegex


def compute_gradient(
    x: Any,
    x_shape: Any,
    y: Tensor,
    y_shape: Sequence[int],
    x_init_value: Any = None,
    delta: float = 1e-3,
    init_targets: Any = None,
    extra_feed_dict: Any = None,
) -> Any:
    """The Jacobian, with a row for each element of `x`: by `tf.gradients`, then by central differences.

    It runs in the default session, by default at a random `x`. A list of tensors gives a list of such pairs.
    """
    if isinstance(x, list):
        starts = x_init_value or [None] * len(x)
        options = delta, init_targets, extra_feed_dict
        return [compute_gradient(one, sizes, y, y_shape, at, *options) for one, sizes, at in zip(x, x_shape, starts)]
    for target in init_targets or ():
        target.run()
    at = np.asarray(np.random.random_sample(x_shape) if x_init_value is None else x_init_value, x.dtype.numpy)
    head, feeds = placeholder(y.dtype, y_shape), dict(extra_feed_dict or {})
    slope = convert_to_tensor(gradients(y, x, head, unconnected_gradients="zero")[0])

    def units(shape: Sequence[int]) -> np.ndarray:
        return np.eye(int(np.prod(shape))).reshape(-1, *shape)

    exact = [slope.eval({**feeds, x: at, head: unit}).ravel() for unit in units(y_shape)]
    rises = [y.eval({**feeds, x: at + step}) - y.eval({**feeds, x: at - step}) for step in delta * units(at.shape)]
    return np.transpose(exact), np.reshape(rises, (at.size, -1)) / (2 * delta)


def compute_gradient_error(x: Any, x_shape: Any, y: Tensor, y_shape: Sequence[int], *args: Any, **kwargs: Any) -> float:
    """The largest difference between the two Jacobians of `compute_gradient`."""
    pairs = compute_gradient(x, x_shape, y, y_shape, *args, **kwargs)
    return float(np.max([np.abs(a - b).max(initial=0) for a, b in (pairs if isinstance(x, list) else [pairs])]))
