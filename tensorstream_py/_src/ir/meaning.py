"""What each primitive computes, in plain NumPy. It folds constants, and is the judge of every evaluator."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .formulas import derived
from .functions import FUNCTIONS, OF_COMPLEX
from .value import Contraction, Primitive, Shape, Value, Window


def compute(value: Value, args: Sequence[np.ndarray]) -> np.ndarray:
    """The elements of `value`, given those of its arguments. The result may be a view of one of them."""
    with np.errstate(all="ignore"):
        return np.asarray(_compute(value, *args), value.dtype)


def _compute(value: Value, *args: np.ndarray) -> Any:
    attr, shape = value.attr, value.shape
    match value.primitive:
        case Primitive.CONSTANT:
            return value.constant
        case Primitive.IOTA:
            return np.broadcast_to(np.arange(shape[attr]).reshape(-1, *[1] * (len(shape) - attr - 1)), shape)
        case Primitive.MAP:
            return (FUNCTIONS.get(attr) or OF_COMPLEX[attr]).numpy(*args)
        case Primitive.RESHAPE:
            return args[0].reshape(shape)
        case Primitive.TRANSPOSE:
            return args[0].transpose(attr)
        case Primitive.BROADCAST:
            return np.broadcast_to(args[0], shape)
        case Primitive.SLICE:
            return args[0][tuple(map(python_slice, *attr, shape))]
        case Primitive.CONCAT:
            return np.concatenate(args, attr)
        case Primitive.REDUCE:
            return FUNCTIONS[attr[0]].numpy.reduce(_widened(args[0]), attr[1])  # type: ignore[attr-defined]
        case Primitive.ARG_REDUCE:
            return (np.argmax if attr[0] == "max" else np.argmin)(args[0], attr[1])
        case Primitive.SCAN:
            return (np.cumsum if attr[0] == "add" else np.cumprod)(_widened(args[0]), attr[1])
        case Primitive.ARGSORT:
            return np.argsort(args[0], kind="stable")
        case Primitive.DOT:
            return _dot(args[0], args[1], attr).reshape(shape)
        case Primitive.GATHER:
            return _gather(args[0], args[1], attr)
        case Primitive.SCATTER:
            return _scatter(args[0], args[1], args[2], attr)
        case Primitive.WINDOWS:
            windows = np.full(shape, attr[1], value.dtype)
            for tap, pixels in taps(attr[0], args[0].shape, shape):
                windows[tap] = args[0][pixels]
            return windows
        case Primitive.OVERLAP_ADD:
            images = np.zeros(shape, value.dtype)
            for tap, pixels in taps(attr, shape, args[0].shape):
                images[pixels] += args[0][tap]
            return images
        case Primitive.LOOP:
            return _loop(value, args)
    raise ValueError(f"{value} has no value until a program is run")


def _loop(result: Value, args: Sequence[np.ndarray]) -> np.ndarray:
    (body, wanted, is_stack), given = result.attr, iter(args)
    state, sequences, captured = (dict(zip(xs, given)) for xs in (body.carried, body.rows, body.captured))
    steps = range(len(sequences[body.rows[0]]))[:: -1 if body.reverse else 1] if body.rows else itertools.count()
    stack = np.empty(result.shape, result.dtype)
    for step in steps:
        known = state | captured | {row: sequence[step, ...] for row, sequence in sequences.items()}
        if body.condition is not None and not _evaluated(body.condition, known):
            break
        if is_stack:
            stack[step] = _evaluated(wanted, known)
        state = {x: _evaluated(successor, known) for x, successor in zip(body.carried, body.successors)}
    return stack if is_stack else state[wanted]


def _evaluated(root: Value, known: dict[Value, np.ndarray]) -> np.ndarray:
    waiting = [root]
    while waiting:
        if (value := waiting.pop()) not in known:
            if missing := [arg for arg in value.args if arg not in known]:
                waiting += [value, *missing]
            else:
                known[value] = compute(value, [known[arg] for arg in value.args])
    return known[root]


def python_slice(start: int, step: int, count: int) -> slice:
    stop = start + step * count
    return slice(start, stop if stop >= 0 else None, step)


def taps(window: Window, images: Shape, windows: Shape) -> Iterator[tuple[tuple[Any, ...], tuple[Any, ...]]]:
    """For each position in the window, where it lies inside the image: an index of the windows, and of the images."""
    for position in itertools.product(*map(range, windows[3:5])):
        outputs, pixels = [], []
        for k, stride, dilation, before, size, count in zip(position, *window, images[1:3], windows[1:3]):
            offset = k * dilation - before
            # Window i reads pixel i * stride + offset, which lies in the image for first <= i < end.
            first = derived(max, 0, _divide_up(-offset, stride))
            end = derived(min, count, _divide_up(size - offset, stride))
            outputs.append(slice(first, derived(max, first, end)))
            pixels.append(python_slice(first * stride + offset, stride, derived(max, 0, end - first)))
        yield (slice(None), *outputs, *position), (slice(None), *pixels)


def _divide_up(a: int, b: int) -> int:
    return -(-a // b)


def _widened(x: np.ndarray) -> np.ndarray:
    return x.astype(np.float64) if x.dtype.kind == "f" else x


def _dot(a: np.ndarray, b: np.ndarray, axes: Contraction) -> np.ndarray:
    def grouped(x: np.ndarray, *groups: tuple[int, ...]) -> np.ndarray:
        return x.transpose(sum(groups, ())).reshape([math.prod(x.shape[axis] for axis in group) for group in groups])

    a_free, b_free = axes.free_axes(a.ndim, b.ndim)
    return grouped(a, axes.a_batch, a_free, axes.a_summed) @ grouped(b, axes.b_batch, axes.b_summed, b_free)


def _gather(x: np.ndarray, indices: np.ndarray, axis: int) -> np.ndarray:
    inside = (indices >= 0) & (indices < x.shape[axis])
    picked = np.take(x, np.where(inside, indices, 0).astype(np.intp), axis)
    return np.where(inside.reshape(inside.shape + (1,) * (x.ndim - axis - 1)), picked, np.zeros((), x.dtype))


def _scatter(base: np.ndarray, indices: np.ndarray, updates: np.ndarray, mode: str) -> np.ndarray:
    result, inside = base.copy(), (indices >= 0) & (indices < len(base))
    if mode == "add":
        np.add.at(result, indices[inside], updates[inside])
    else:
        result[indices[inside]] = updates[inside]
    return result
