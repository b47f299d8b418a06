"""The weighted residuals of a loss, and the products with their Jacobian J that the Gauss-Newton method takes."""

from __future__ import annotations  # or the annotations would import numpy.random, which takes time

import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...autodiff.gradients import gradients
from ...autodiff.jacobians import jacobian
from ...base import errors
from ...base.blas import scipy_linalg
from ...graph import Tensor, convert_to_tensor, reports
from ...graph.nodes import ancestors
from ...ops.arrays.joining import concat
from ...ops.arrays.shaping import expand_dims, reshape, size
from ...ops.core.basics import placeholder
from ...ops.math.elementwise import cast
from ...ops.state.variables import Variable
from .problem import Problem
from .squares import Square, squares_of

BLOCK_ELEMENTS = 1 << 22  # of J that exist at a time, unless that leaves too few rows for BLAS
LEAST_BLOCK_ROWS = 1024
# A J of no more is made whole and kept, since a product with it is cheaper than a backward pass.
KEPT_ELEMENTS = 1 << 24


class Term:
    """The tensors that give one square's rows of J."""

    def __init__(self, square: Square, variables: Sequence[Variable]) -> None:
        self.square, self._variables = square, variables
        self.residual = square.residual if square.residual.type.rank else reshape(square.residual, [-1])
        self.head = placeholder(self.residual.dtype, self.residual.shape)
        self.scales = placeholder(self.residual.dtype, [None])
        self.rows = self._rows_of(self.residual)
        self.span = placeholder("int32", []), placeholder("int32", [])

    @functools.cached_property
    def rows_in_span(self) -> Tensor:
        with self.residual.graph.as_default():
            return self._rows_of(self.residual[self.span[0] : self.span[1]])

    def _rows_of(self, residual: Tensor) -> Tensor:
        matrices = jacobian(residual, self._variables)
        widest = max([residual.dtype, *(var.dtype for var in self._variables)], key=lambda dtype: dtype.size)
        columns = [
            cast(reshape(each, [size(residual), size(var)]), widest) for each, var in zip(matrices, self._variables)
        ]
        scales = cast(expand_dims(self.scales, 1), widest)
        return concat([each * scales for each in columns], 1)  # so each element is written once, and in its place

    @functools.cached_property
    def sources(self) -> set[Tensor]:
        """All that the residual is computed from."""
        return {x for op in ancestors([self.residual.op], lambda op: [x.op for x in op.inputs]) for x in op.outputs}


class Residuals:
    """What is added to the graph, once."""

    def __init__(self, loss: Tensor, variables: Sequence[Variable]) -> None:
        self.loss, self.terms = loss, [Term(square, variables) for square in squares_of(loss, variables)]
        self.values = [term.residual for term in self.terms]
        pulled = gradients(self.values, variables, [term.head for term in self.terms], unconnected_gradients="zero")
        self.pulled = list(map(convert_to_tensor, pulled))


class Point(NamedTuple):
    x: np.ndarray
    loss: float
    residuals: list[np.ndarray]  # of this rank, for each term, without their weights


class Linearization:
    """The loss of one `minimize`, as `|r|**2` with r near `r(x) + J step`. Every rank makes every call."""

    def __init__(self, residuals: Residuals, problem: Problem, random: np.random.Generator) -> None:
        self._graph, self._problem, self._random = residuals, problem, random
        self._share = problem.share_of_this_rank
        self.base: Point
        self.latest: Point
        self._scales: list[np.ndarray]
        self._whole: list[np.ndarray] | None = None  # the blocks of J at the base, if they are kept

    def evaluate(self, x: np.ndarray) -> float:
        """The loss at `x`, which becomes the `latest` point."""
        (loss, *residuals), fetched = self._problem.run([self._graph.loss, *self._graph.values], x, with_fetches=True)
        total = float(self._problem.combined("the loss", np.asarray(loss, np.float64).reshape(1) * self._share)[0])
        self.latest = Point(x, total, residuals)
        self._problem.report(total, fetched)
        return total

    def keep_latest(self) -> None:
        """Remember the latest point as the one at which to linearize next."""
        self._kept = self.latest

    def move(self) -> int:
        """Make the point that was kept the `base`, and the latest. Gives the number of residuals on all ranks."""
        self.base = self.latest = self._kept
        self._whole = None
        terms = self._graph.terms
        weights, _ = self._problem.run([term.square.weights for term in terms], self.base.x)
        for term, each in zip(terms, weights):
            if np.any(each < 0):
                reason = f"needs weights that are not negative for the Gauss-Newton method, but has {np.min(each):g}"
                raise errors.InvalidArgumentError(None, term.square.op, reports.describe_op(term.square.op, reason))
        self._scales = [np.sqrt(self._share * np.ravel(each), dtype=np.float64) for each in weights]
        return int(self._problem.combined("the residuals", np.array([sum(map(len, self._scales))]))[0])

    def weighted(self) -> np.ndarray:
        """r at the latest point, on this rank."""
        return np.concatenate([scales * np.ravel(each) for scales, each in zip(self._scales, self.latest.residuals)])

    def pulled_back(self) -> np.ndarray:
        """J.T @ r, for J at the base and r at the latest point."""
        if self._whole is None:
            return self._problem.combined("the gradient", self._by_a_backward_pass())
        total, residuals = np.zeros(len(self.base.x)), self.weighted()
        for block in self._whole:
            total += scipy_linalg().blas.dgemv(1.0, block.T, residuals[: len(block)])
            residuals = residuals[len(block) :]
        return self._problem.combined("the gradient", total)

    def _by_a_backward_pass(self) -> np.ndarray:
        heads = {
            term.head: np.square(scales).reshape(each.shape) * each
            for term, scales, each in zip(self._graph.terms, self._scales, self.latest.residuals)
        }
        parts, _ = self._problem.run(self._graph.pulled, self.base.x, heads)
        return self._problem.packing.pack(parts)

    def gram(self, sketch_rows: int | None) -> np.ndarray:
        """The upper triangle of J.T @ J. A sketch first adds each row, with a random sign, to one of so many."""
        width = len(self.base.x)
        blocks: Iterable[np.ndarray] = self.blocks() if sketch_rows is None else [self._sketch(sketch_rows, width)]
        if sketch_rows is None and self._is_small:
            blocks = self._whole = list(blocks)
        total = np.zeros((width, width), order="F")
        for block in blocks:
            scipy_linalg().blas.dsyrk(1.0, block.T, beta=1.0, c=total, overwrite_c=True)
        return self._problem.combined("the normal equations", total.T).T

    @property
    def _is_small(self) -> bool:
        return sum(map(len, self._scales)) * len(self.base.x) <= KEPT_ELEMENTS

    def _sketch(self, count: int, width: int) -> np.ndarray:
        sketch = np.zeros((count, width))
        for block in self.blocks(signed=True):
            # Neighbouring rows tend to be alike, so they go to different places: in turn, and with a random gap.
            for start in range(0, len(block), count):
                rows, filled = block[start : start + count], int(self._random.integers(count))
                fitting = min(len(rows), count - filled)
                sketch[filled : filled + fitting] += rows[:fitting]
                sketch[: len(rows) - fitting] += rows[fitting:]
        return sketch

    def blocks(self, signed: bool = False) -> Iterator[np.ndarray]:
        """The rows of J at the base, in float64, some at a time."""
        parts = [
            (term, scales * self._random.choice([-1.0, 1.0], len(scales)) if signed else scales, residual)
            for term, scales, residual in zip(self._graph.terms, self._scales, self.base.residuals)
            if residual.size
        ]
        blocks: Iterable[np.ndarray]
        if self._is_small:  # in one run, so that the terms share their network's work and one build
            feeds = {term.scales: scales for term, scales, _ in parts}
            blocks, _ = self._problem.run([term.rows for term, _, _ in parts], self.base.x, feeds)
        else:
            blocks = (block for part in parts for block in self._blocks_of(*part))
        return (np.asarray(block, np.float64) for block in blocks)

    def _blocks_of(self, term: Term, scales: np.ndarray, residual: np.ndarray) -> Iterator[np.ndarray]:
        x, count, scales = self.base.x, len(residual), scales.reshape(len(residual), -1)
        most = max(max(BLOCK_ELEMENTS // len(x), LEAST_BLOCK_ROWS) // scales.shape[1], 1)
        if count <= most:
            yield self._problem.run([term.rows], x, {term.scales: scales.ravel()})[0][0]
            return
        length = -(-count // -(-count // most))
        for start in range(0, count, length):
            span = slice(start, min(start + length, count))
            feeds: dict[Tensor, Any] = {term.scales: scales[span].ravel()}
            if own_rows := self._own_rows(term, residual, span):
                yield self._problem.run([term.rows], x, feeds | own_rows)[0][0]
            else:  # The network then runs on all rows, though only these rows of J are made.
                bounds = dict(zip(term.span, (span.start, span.stop)))
                yield self._problem.run([term.rows_in_span], x, feeds | bounds)[0][0]

    def _own_rows(self, term: Term, residual: np.ndarray, span: slice) -> dict[Tensor, np.ndarray] | None:
        """The feeds that have a row for each residual, cut to `span`, if they do give just those residuals."""
        feeds = {
            tensor: array[span]
            for tensor, array in self._problem.feeds.items()
            if tensor in term.sources
            and array.shape[:1] == residual.shape[:1]
            and tensor.shape[:1].num_elements() is None
        }
        if not feeds:
            return None
        try:
            (got,), _ = self._problem.run([term.residual], self.base.x, feeds)
        except errors.InvalidArgumentError:  # such as for a constant that has all the rows
            return None
        wanted, rounding = residual[span], np.finfo(residual.dtype).eps ** 0.75
        is_same = np.shape(got) == wanted.shape and np.allclose(got, wanted, 1e-3, rounding)
        return feeds if is_same else None
