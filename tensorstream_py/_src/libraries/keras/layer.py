"""The base of Keras' layers.

Unlike a layer of `tf.layers` it knows nothing of variable scopes, and keeps its losses and updates out of the graph's
collections. Each call is recorded on the tensors that it gives, which is how a `Model` finds its layers.
"""

from __future__ import annotations

import contextlib
import contextvars
import functools
import inspect
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...base import dtypes, nest
from ...graph import Tensor, TensorLike, TensorShape, convert_to_tensor, get_default_graph
from ...graph.conversion import graph_of
from ...graph.nodes import ancestors
from ...graph.subgraphs import predecessors
from ...networks.sharing import layer as scoped
from ...networks.sharing.store import initial_value, penalty_of
from ...ops.arrays.shaping import shape as shape_of
from ...ops.core.basics import identity, placeholder
from ...ops.math.elementwise import cast
from ...ops.state.variables import Variable, is_trainable
from . import constraints, initializers, regularizers, settings

# What the layer that is being called was given for `training`. The layers inside it inherit that.
_TRAINING: contextvars.ContextVar[TensorLike] = contextvars.ContextVar("training", default=None)

SHARED_ARGUMENTS = ["trainable", "name", "dtype", "weights", "dynamic", "autocast"]
SHARED_ARGUMENTS += ["input_shape", "batch_input_shape", "batch_size", "input_dim"]


@dataclass(eq=False)
class Call:
    """One use of a layer."""

    layer: Layer
    inputs: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    outputs: Any

    def tensors_taken(self) -> list[Tensor]:
        return [x for x in nest.flatten([self.inputs, self.args, self.kwargs]) if isinstance(x, Tensor)]


def call_behind(x: Tensor) -> Call | None:
    """The outermost call that gave `x`."""
    return vars(x).get("_keras_call")


def mask_of(x: Any) -> Tensor | None:
    """Which steps of the sequences `x` are not padding, if a layer has said so."""
    return getattr(x, "_keras_mask", None)


@functools.cache
def _parameters(function: Callable[..., Any]) -> list[str]:
    return list(inspect.signature(function).parameters)


def accepts(function: Callable[..., Any], argument: str) -> bool:
    return argument in _parameters(getattr(function, "__func__", function))


@dataclass
class InputSpec:
    """What a layer requires of an input. `axes` maps some axes to their sizes."""

    dtype: Any = None
    shape: Any = None
    ndim: int | None = None
    max_ndim: int | None = None
    min_ndim: int | None = None
    axes: dict[int, Any] | None = None

    def _allows(self, x: Tensor) -> bool:
        if self.dtype is not None and x.dtype is not dtypes.as_dtype(self.dtype):
            return False
        if (rank := x.shape.ndims) is None:
            return True
        sizes = x.shape.as_list()
        return (
            self.ndim in (None, rank)
            and (self.min_ndim or 0) <= rank <= (self.max_ndim or rank)
            and x.shape.is_compatible_with(self.shape)
            and all(sizes[axis] in (None, size) for axis, size in (self.axes or {}).items() if size is not None)
        )


class Layer(scoped.Layer):
    """A subclass makes weights in `build(input_shape)`, by `add_weight`, and defines `call(inputs)`.

    The layers and variables that it keeps in attributes, also in lists and dicts, count as its own.
    """

    supports_masking = False  # whether the mask of the inputs holds for the outputs too
    input_spec: Any = None
    stateful = False
    _trainable = True

    def __init__(
        self,
        trainable: bool = True,
        name: str | None = None,
        dtype: Any = None,  # by default that of the first input, or `floatx()` if that is not a float
        dynamic: bool = False,
        *,
        input_shape: Any = None,
        batch_input_shape: Any = None,
        batch_size: int | None = None,
        input_dim: int | None = None,
        weights: Any = None,
        activity_regularizer: Any = None,
        autocast: bool = False,
    ) -> None:
        if dynamic:
            raise NotImplementedError("A dynamic layer needs eager execution, which is unsupported; use tf.py_func")
        self.name = name or self._new_name()
        self.dtype, self.built, self._trainable = dtype and dtypes.as_dtype(dtype), False, trainable
        input_shape = (input_dim,) if input_shape is None and input_dim is not None else input_shape
        self._batch_input_shape = batch_input_shape if input_shape is None else (batch_size, *input_shape)
        self._first_values, self._output_penalty = weights, regularizers.get(activity_regularizer)
        self._weights: list[Variable] = []
        self._losses: list[Tensor] = []
        self._updates: list[Any] = []
        self._calls: list[Call] = []

    def _new_name(self) -> str:
        base = settings.snake_case(type(self).__name__)
        earlier = settings.get_uid(base) - 1
        return f"{base}_{earlier}" if earlier else base

    # Calling

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        if "_calls" not in vars(self):
            raise RuntimeError(f"{type(self).__name__}.__init__ must call super().__init__() before the layer is used")
        with graph_of(nest.flatten(inputs)).as_default() as graph, graph.name_scope(self.name):
            inputs, first_new = self._as_tensors(inputs), graph.version
            self._build_for(inputs)
            self._check(inputs)
            options = self._with_context(inputs, len(args), kwargs)
            token = _TRAINING.set(options.get("training", _TRAINING.get()))
            try:
                outputs = self.call(inputs, *args, **self._accepted(options))
            finally:
                _TRAINING.reset(token)
            # A tensor that is handed through gets a twin, since each can record only one call.
            outputs = nest.map_structure(lambda y: _twin(y) if _is_older(y, first_new) else y, outputs)
            self._record(Call(self, inputs, args, kwargs, outputs), options.get("mask"))
        return outputs

    def _as_tensors(self, inputs: Any) -> Any:
        def converted(x: Any) -> Any:
            return convert_to_tensor(x) if isinstance(x, (np.ndarray, float, int)) else x

        return nest.map_structure(converted, inputs)

    def _build_for(self, inputs: Any) -> None:
        if self.built:
            return
        first = next((x for x in nest.flatten(inputs) if isinstance(x, Tensor)), None)
        if self.dtype is None and first is not None and first.dtype.is_floating:
            self.dtype = first.dtype
        self.build(nest.map_structure(lambda x: getattr(x, "shape", None), inputs))
        self.built = True
        if self._first_values is not None:
            self.set_weights(self._first_values)

    def _check(self, inputs: Any) -> None:
        for spec, x in zip(nest.flatten(self.input_spec), nest.flatten(inputs)):
            if spec is not None and not spec._allows(x):
                raise ValueError(f"Layer {self.name!r} needs an input that fits {spec}, but got {x!r}")

    def _with_context(self, inputs: Any, positional: int, kwargs: dict[str, Any]) -> dict[str, Any]:
        """`kwargs`, with the `training` and the `mask` that the caller left to be inherited."""
        options, by_position = dict(kwargs), _parameters(type(self).call)[2 : 2 + positional]
        masks = nest.map_structure(mask_of, inputs)
        inherited = {
            "training": settings.fixed_phase() if _TRAINING.get() is None else _TRAINING.get(),
            "mask": masks if any(mask is not None for mask in nest.flatten(masks)) else None,
        }
        for name, value in inherited.items():
            if options.get(name) is None and value is not None and name not in by_position:
                options[name] = value
        return options

    def _accepted(self, options: dict[str, Any]) -> dict[str, Any]:
        return {k: v for k, v in options.items() if k not in ("training", "mask") or accepts(self.call, k)}

    def _record(self, call: Call, mask: Any) -> None:
        self._calls.append(call)
        masks = nest.flatten(self.compute_mask(call.inputs, mask))
        for y, own_mask in zip(nest.flatten(call.outputs), masks):
            if own_mask is not None:
                vars(y)["_keras_mask"] = own_mask
        for y in nest.flatten(call.outputs):
            if isinstance(y, Tensor):
                vars(y)["_keras_call"] = call
                if self._output_penalty is not None:
                    self.add_loss(self._output_penalty(y) / cast(shape_of(y)[0], y.dtype))

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        """The mask of the outputs, given that of the inputs."""
        return mask if self.supports_masking else None

    def compute_output_shape(self, input_shape: Any) -> Any:
        """The shape of the outputs. It builds the layer, and finds out by a call that leaves no loss or update."""
        with self._rehearsal():
            outputs = self(stand_ins(input_shape, self._input_dtype()))
        return nest.map_structure(lambda y: y.shape, outputs)

    def _input_dtype(self) -> Any:
        return self.dtype or settings.floatx()

    @contextlib.contextmanager
    def _rehearsal(self) -> Iterator[None]:
        """Forget the calls in this block, and the losses and updates that depend on its placeholders."""
        graph = get_default_graph()
        first_new = graph.version
        yield
        new_ops = graph.get_operations()[first_new:]
        fed = [op.outputs[0] for op in new_ops if op.type == "Placeholder"]
        for layer in self._family():
            if isinstance(layer, Layer):
                layer._calls = [call for call in layer._calls if not _depending(call.tensors_taken(), fed)]
                for records in (layer._losses, layer._updates):
                    stale = _depending(records, fed)
                    records[:] = [x for x in records if x not in stale]

    # Weights

    def add_weight(  # type: ignore[override]
        self,
        name: str | None = None,
        shape: Any = None,
        dtype: Any = None,
        initializer: Any = None,
        regularizer: Any = None,
        trainable: bool | None = None,
        constraint: Any = None,
        use_resource: bool | None = None,
        synchronization: Any = None,
        aggregation: Any = None,
    ) -> Variable:
        """A new variable of the layer, by default a scalar. The regularizer's penalty joins the layer's `losses`."""
        name, dtype = name or "Variable", dtypes.as_dtype(dtype or self.dtype or settings.floatx())
        first = initial_value(name, TensorShape(() if shape is None else shape), dtype, initializers.get(initializer))
        trainable = is_trainable(trainable, synchronization)
        weight = Variable(first, trainable and self.trainable, name=name, constraint=constraints.get(constraint))
        weight.trainable = trainable  # a frozen layer keeps it out of the collection, but may be thawed
        self._weights.append(settings.track(weight))
        if regularizer is not None:
            self._losses += penalty_of(weight, regularizers.get(regularizer))
        return weight

    add_variable = add_weight  # type: ignore[assignment]

    def _kept(self, kind: type) -> list[Any]:
        """The things of this kind in the layer's attributes."""
        attributes = [value for name, value in vars(self).items() if name != "_calls"]
        return list(dict.fromkeys(x for x in nest.flatten(attributes) if isinstance(x, kind) and x is not self))

    def _family(self, only_trainable: bool = False) -> list[scoped.Layer]:
        """This layer and those within it, each once. A frozen layer freezes all that it holds."""
        found: dict[scoped.Layer, None] = {}
        stack: list[scoped.Layer] = [self]
        while stack:
            layer = stack.pop()
            if layer not in found and (layer.trainable or not only_trainable):
                found[layer] = None
                stack += layer._kept(scoped.Layer)[::-1] if isinstance(layer, Layer) else []
        return list(found)

    def _gathered(self, records: str, only_trainable: bool = False) -> list[Any]:
        """The "weights", "losses" or "updates" of the whole family."""

        def own(layer: scoped.Layer) -> list[Any]:
            if not isinstance(layer, Layer):
                return getattr(layer, records)
            return layer._kept(Variable) if records == "weights" else getattr(layer, f"_{records}")

        return list(dict.fromkeys(x for layer in self._family(only_trainable) for x in own(layer)))

    @property
    def trainable(self) -> bool:  # type: ignore[override]
        return self._trainable

    @trainable.setter
    def trainable(self, value: bool) -> None:
        self._trainable = value
        for layer in self._family()[1:]:
            vars(layer)["_trainable" if isinstance(layer, Layer) else "trainable"] = value

    @property
    def trainable_weights(self) -> list[Variable]:
        return [weight for weight in self._gathered("weights", only_trainable=True) if weight.trainable]

    @property
    def non_trainable_weights(self) -> list[Variable]:
        trained = set(self.trainable_weights)
        return [weight for weight in self._gathered("weights") if weight not in trained]

    @property
    def weights(self) -> list[Variable]:  # type: ignore[override]
        return self.trainable_weights + self.non_trainable_weights

    trainable_variables, non_trainable_variables = trainable_weights, non_trainable_weights

    def count_params(self) -> int:
        """The number of elements in all the weights."""
        if not self.built:
            raise ValueError(f"Layer {self.name!r} has no weights to count until it is called or built")
        return sum(weight.shape.num_elements() or 0 for weight in self.weights)

    def get_weights(self) -> list[np.ndarray]:
        """The values of `weights`, in `backend.get_session()`."""
        with graph_of(self.weights).as_default():
            return settings.get_session().run(self.weights)

    def set_weights(self, weights: Iterable[Any]) -> None:
        """Give `weights` these values, in `backend.get_session()`. If one does not fit, none is set."""
        values = list(weights)
        wanted, given = [tuple(weight.shape.as_list()) for weight in self.weights], list(map(np.shape, values))
        if wanted != given:
            raise ValueError(f"Layer {self.name!r} needs weights of shapes {wanted}, but got {given}")
        with graph_of(self.weights).as_default():
            session = settings.get_session()
        for weight, value in zip(self.weights, values):
            weight.load(value, session)

    # Losses and updates

    def add_loss(self, losses: Any, inputs: Any = None) -> None:
        """Add a loss, a function that gives one, or several, to the layer's `losses`."""
        given = [loss() if callable(loss) else loss for loss in nest.flatten(losses)]
        self._losses += [convert_to_tensor(loss) for loss in given if loss is not None]

    def add_update(self, updates: Any, inputs: Any = None) -> None:
        """Add an op, a function that gives one, or several, to the layer's `updates`."""
        self._updates += [update() if callable(update) else update for update in nest.flatten(updates)]

    @property
    def losses(self) -> list[Tensor]:  # type: ignore[override]
        return self._gathered("losses")

    @property
    def updates(self) -> list[Any]:  # type: ignore[override]
        """Those of every call so far, short of the frozen layers'."""
        return self._gathered("updates", only_trainable=True)

    def get_losses_for(self, inputs: Any) -> list[Tensor]:
        """The losses that depend on `inputs`, or with None those that depend on no input."""
        return self._restricted(self.losses, inputs)

    def get_updates_for(self, inputs: Any) -> list[Any]:
        """The updates that depend on `inputs`, or with None those that depend on no input."""
        return self._restricted(self.updates, inputs)

    def _restricted(self, records: list[Any], inputs: Any) -> list[Any]:
        if inputs is not None:
            return _depending(records, nest.flatten(inputs))
        calls = [call for layer in self._family() for call in getattr(layer, "_calls", ())]
        conditional = _depending(records, [x for call in calls for x in call.tensors_taken()])
        return [x for x in records if x not in conditional]

    # What the layer has been called on

    def _call_at(self, index: int) -> Call:
        if not self._calls:
            raise AttributeError(f"Layer {self.name!r} has no inputs or outputs until it is called")
        return self._calls[index]

    def get_input_at(self, node_index: int) -> Any:
        """The inputs of one of the layer's calls."""
        return self._call_at(node_index).inputs

    def get_output_at(self, node_index: int) -> Any:
        """The outputs of one of the layer's calls."""
        return self._call_at(node_index).outputs

    @property
    def input(self) -> Any:
        return self.get_input_at(0)

    @property
    def output(self) -> Any:
        return self.get_output_at(0)

    @property
    def input_shape(self) -> Any:
        return nest.map_structure(lambda x: tuple(x.shape.as_list()), self.input)

    @property
    def output_shape(self) -> Any:
        return nest.map_structure(lambda y: tuple(y.shape.as_list()), self.output)

    def get_config(self) -> dict[str, Any]:
        """The arguments that every layer has. A subclass may add its own."""
        return {"name": self.name, "trainable": self.trainable, "dtype": self.dtype and self.dtype.name}


def stand_ins(shapes: Any, dtype: Any) -> Any:
    """A placeholder for a shape, or a list of them for several shapes."""
    if isinstance(shapes, (list, tuple)) and any(isinstance(each, (list, tuple, TensorShape)) for each in shapes):
        return [stand_ins(each, dtype) for each in shapes]
    return placeholder(dtype, shapes)


def _is_older(y: Any, version: int) -> bool:
    return isinstance(y, Tensor) and y.op.id < version


def _twin(x: Tensor) -> Tensor:
    twin = identity(x)
    vars(twin)["_keras_mask"] = mask_of(x)
    return twin


def _depending(records: list[Any], tensors: list[Tensor]) -> list[Any]:
    """Those of `records`, which are tensors or ops, that descend from any of `tensors`."""
    roots = [getattr(x, "op", x) for x in records]
    reached = {x.op for x in tensors}
    for op in ancestors(roots, predecessors):
        if not reached.isdisjoint(predecessors(op)):
            reached.add(op)
    return [x for x, op in zip(records, roots) if op in reached]
