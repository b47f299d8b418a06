"""Layers made of layers. A functional model replays, on new tensors, what led from its inputs to its outputs."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn

import numpy as np

from ...base import nest
from ...graph import Operation, Tensor, TensorLike, TensorShape, convert_to_tensor
from ...graph.subgraphs import subgraphs_of
from ...networks.sharing import layer as scoped
from ...ops.core.basics import placeholder
from ...ops.state.variables import Variable
from . import settings
from .layer import Call, Layer, call_behind, stand_ins

Step = Call | Operation


class InputLayer(Layer):
    """Where a model starts. Its output is a placeholder, unless it is given an `input_tensor`."""

    def __init__(
        self,
        input_shape: Any = None,
        batch_size: int | None = None,
        dtype: Any = None,
        input_tensor: Tensor | None = None,
        name: str | None = None,
        batch_input_shape: Any = None,
    ) -> None:
        if input_shape is None and batch_input_shape is None and input_tensor is None:
            raise ValueError("An input needs a shape, without the batch's axis, or a tensor")
        super().__init__(
            name=name or f"input_{settings.get_uid('input')}",
            dtype=(dtype or settings.floatx()) if input_tensor is None else input_tensor.dtype,
            input_shape=None if input_shape is None else TensorShape(input_shape).as_list(),
            batch_size=batch_size,
            batch_input_shape=batch_input_shape,
        )
        x = placeholder(self.dtype, self._batch_input_shape, self.name) if input_tensor is None else input_tensor
        self.built = True
        self._record(Call(self, x, (), {}, x), None)


def Input(
    shape: Any = None,
    batch_size: int | None = None,
    name: str | None = None,
    dtype: Any = None,
    *,
    tensor: Tensor | None = None,
    batch_shape: Any = None,
) -> Tensor:
    """A placeholder for a batch of examples of this shape, from which a `Model` may start."""
    return InputLayer(shape, batch_size, dtype, tensor, name, batch_shape).output


def _taken(step: Step) -> Sequence[Tensor]:
    if isinstance(step, Call):
        return [] if isinstance(step.layer, InputLayer) else step.tensors_taken()
    return step.inputs


def _given(step: Step) -> list[Any]:
    return nest.flatten(step.outputs)


def _steps_between(inputs: list[Tensor], outputs: list[Tensor]) -> list[Step]:
    """The calls of layers behind `outputs`, and the bare ops that take what `inputs` or those lead to, in order."""
    found: dict[Step, None] = {}
    stack = list(outputs)
    while stack:
        x = stack.pop()
        if x not in inputs and (step := call_behind(x) or x.op) not in found:
            if isinstance(step, Call) and isinstance(step.layer, InputLayer):
                raise ValueError(f"The model's outputs depend on {x.name!r}, which is not among its inputs")
            found[step] = None
            stack += _taken(step)
    changing, steps = set(inputs), []
    for step in sorted(found, key=lambda step: min(y.op.id for y in _given(step) if isinstance(y, Tensor))):
        if isinstance(step, Call) or not changing.isdisjoint(step.inputs):
            changing.update(_given(step))
            steps.append(step)
    return steps


def _replayed(step: Step, new: Callable[[Any], Any]) -> Any:
    if isinstance(step, Call):
        inputs, args, kwargs = nest.map_structure(new, (step.inputs, step.args, step.kwargs))
        return step.layer(inputs, *args, **kwargs)
    if subgraphs_of(step):
        raise NotImplementedError(f"A model cannot repeat the branch or loop {step.name!r}; put it in a Lambda layer")
    return step.definition.build(*map(new, step.inputs), **step.attrs).outputs


class Model(Layer):
    """A layer that is made of others: either subclass it and define `call`, or give it `inputs` and `outputs`.

    Train it with an optimizer of `tf.train`, on its `trainable_weights`.
    """

    inputs: list[Tensor] | None = None
    outputs: list[Tensor] | None = None
    _predicted: tuple[list[Tensor], Any] | None = None

    def __init__(self, inputs: Any = None, outputs: Any = None, name: str | None = None, **kwargs: Any) -> None:
        super().__init__(name=name, **kwargs)
        if inputs is not None or outputs is not None:
            self._connect(inputs, outputs)

    def _connect(self, inputs: Any, outputs: Any) -> None:
        inputs, outputs = (x[0] if isinstance(x, (list, tuple)) and len(x) == 1 else x for x in (inputs, outputs))
        self.inputs, self.outputs = nest.flatten(inputs), nest.flatten(outputs)
        if not all(isinstance(x, Tensor) for x in self.inputs + self.outputs):
            raise ValueError(f"A model needs tensors as its inputs and outputs, but got {inputs!r} and {outputs!r}")
        self._steps = _steps_between(self.inputs, self.outputs)
        starts = [call for call in map(call_behind, self.inputs) if call and isinstance(call.layer, InputLayer)]
        self._members = [call.layer for call in [*starts, *self._steps] if isinstance(call, Call)]
        self._calls[:1], self.built = [Call(self, inputs, (), {}, outputs)], True

    @property
    def layers(self) -> list[Any]:
        return self._kept(scoped.Layer)

    @property
    def weights(self) -> list[Variable]:  # type: ignore[override]
        """Layer by layer, so that freezing one moves none of them."""
        return list(dict.fromkeys([*(weight for layer in self.layers for weight in layer.weights), *super().weights]))

    def get_layer(self, name: str | None = None, index: int | None = None) -> Any:
        """One of `layers`, by its name or its place."""
        for place, layer in enumerate(self.layers):
            if layer.name == name if index is None else index in (place, place - len(self.layers)):
                return layer
        wanted = name if index is None else index
        raise ValueError(f"Model {self.name!r} has no layer {wanted!r}, only {[layer.name for layer in self.layers]}")

    def build(self, input_shape: Any) -> None:
        """Make the weights, by a call on placeholders of this shape."""
        self.built = True
        if type(self).build is Model.build:
            self.compute_output_shape(input_shape)

    def _build_for(self, inputs: Any) -> None:
        if type(self).build is Model.build:
            self.built = True  # the call itself builds the layers within
        super()._build_for(inputs)

    def call(self, inputs: Any, training: TensorLike = None, mask: Any = None) -> Any:
        if self.inputs is None:
            raise NotImplementedError(f"{type(self).__name__} must define call, or be given inputs and outputs")
        given = self._in_order(inputs)
        if len(given) != len(self.inputs):
            raise ValueError(f"Model {self.name!r} takes {len(self.inputs)} inputs, but got {len(given)}")
        twins = dict(zip(self.inputs, given))

        def new(x: Any) -> Any:
            return twins.get(x, x) if isinstance(x, Tensor) else x

        for step in self._steps:
            twins.update(zip(_given(step), nest.flatten(_replayed(step, new))))
        return nest.map_structure(new, self.output)

    def _in_order(self, inputs: Any) -> list[Any]:
        if isinstance(inputs, dict) and self.inputs and not isinstance(self.input, dict):
            return [inputs[x.op.name] for x in self.inputs]
        return nest.flatten(inputs)

    def _as_tensors(self, inputs: Any) -> Any:
        """An array takes the dtype of the input that it stands for."""
        if self.inputs is None or isinstance(inputs, dict) or len(nest.flatten(inputs)) != len(self.inputs):
            return super()._as_tensors(inputs)
        pairs = zip(nest.flatten(inputs), self.inputs)
        return nest.pack_sequence_as(inputs, [convert_to_tensor(x, dtype_hint=own.dtype) for x, own in pairs])

    def predict(self, x: Any, batch_size: int | None = None, verbose: int = 0) -> Any:
        """The outputs for these examples, computed a batch at a time in `backend.get_session()`."""
        has_arrays = any(isinstance(leaf, np.ndarray) for leaf in nest.flatten(x))
        is_several = isinstance(x, dict) or len(self.inputs or ()) > 1 or (has_arrays and self._is_list_of_inputs(x))
        arrays = [np.asarray(each) for each in (self._in_order(x) if is_several else [x])]
        fed, outputs = self._prediction(arrays)
        if len(arrays) != len(fed) or len({len(array) for array in arrays}) != 1:
            shapes = [array.shape for array in arrays]
            raise ValueError(f"Model {self.name!r} needs {len(fed)} arrays of one length, but got shapes {shapes}")
        with fed[0].graph.as_default():
            session = settings.get_session()
        stateful = [layer for layer in self._family() if isinstance(layer, Layer) and layer.stateful]
        fetches, size = [outputs, [layer.get_updates_for(fed) for layer in stateful]], batch_size or 32
        batches = [
            session.run(fetches, {own: array[start : start + size] for own, array in zip(fed, arrays)})[0]
            for start in range(0, max(len(arrays[0]), 1), size)
        ]
        return nest.map_structure(lambda *parts: np.concatenate(parts), *batches)

    def _is_list_of_inputs(self, x: Any) -> bool:
        """A list of arrays may also hold the examples of a single input."""
        return isinstance(x, (list, tuple)) and (self.inputs is None or np.ndim(x[0]) == self.inputs[0].shape.ndims)

    def _prediction(self, arrays: list[np.ndarray]) -> tuple[list[Tensor], Any]:
        """What to feed and what to fetch. A model that has no inputs of its own is called once, on placeholders."""
        if self.inputs is not None:
            return self.inputs, self.output
        if self._predicted is None:
            fed = [placeholder(self._input_dtype(), (None, *array.shape[1:])) for array in arrays]
            self._predicted = fed, self(fed if len(fed) > 1 else fed[0])
        return self._predicted

    def predict_on_batch(self, x: Any) -> Any:
        """`predict`, in a single run."""
        return self.predict(x, batch_size=2**62)

    def reset_states(self) -> None:
        """Zero the states of the stateful layers."""
        for layer in self._family():
            if getattr(layer, "stateful", False):
                layer.reset_states()  # type: ignore[attr-defined]

    def summary(
        self, line_length: Any = None, positions: Any = None, print_fn: Callable[[str], Any] | None = None
    ) -> None:
        """Print a table of the layers, with their shapes and their numbers of parameters."""

        def count(weights: Iterable[Tensor]) -> int:
            return sum(weight.shape.num_elements() or 0 for weight in weights)

        rows = [("Layer (type)", "Output Shape", "Param #")]
        for layer in self.layers:
            shape = getattr(layer, "output_shape", "?")
            rows.append((f"{layer.name} ({type(layer).__name__})", str(shape), str(count(layer.weights))))
        widths = [max(map(len, column)) for column in zip(*rows)]
        lines = [f'Model: "{self.name}"', *("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)]
        lines += [f"Total params: {self.count_params():,}", f"Trainable params: {count(self.trainable_weights):,}"]
        for line in lines:
            (print_fn or print)(line)

    def _refuse_training(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Unsupported: train with an optimizer of `tf.train`."""
        raise NotImplementedError(
            "Keras' compile, fit and evaluate are unsupported. Call the model on a placeholder, "
            "minimize a loss with an optimizer of tf.train, and call Session.run in a loop."
        )

    def _refuse_files(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Unsupported: use `tf.train.Saver`."""
        raise NotImplementedError("Keras' files are unsupported. Use tf.train.Saver(model.weights).")

    compile = fit = fit_generator = evaluate = train_on_batch = test_on_batch = _refuse_training
    save = save_weights = load_weights = _refuse_files


class Sequential(Model):
    """Layers that are applied one after another. It is built as they are added, if the first knows its input shape."""

    def __init__(self, layers: Iterable[Any] | None = None, name: str | None = None) -> None:
        super().__init__(name=name)
        self._sequence: list[Any] = []
        self._ends: list[Any] = []  # the input, then the output of each layer, if the input is known
        for layer in layers or ():
            self.add(layer)

    @property
    def layers(self) -> list[Any]:
        return list(self._sequence)

    def add(self, layer: Any) -> None:
        """Put a layer at the end. The first may be an `InputLayer` or an `Input`."""
        if isinstance(layer, Tensor) and (call := call_behind(layer)):
            layer = call.layer
        if not isinstance(layer, scoped.Layer):
            raise TypeError(f"Sequential needs layers, but got {layer!r}; wrap a function in a Lambda layer")
        if isinstance(layer, InputLayer):
            self._start(layer.output)
            return
        sizes = (
            layer.input_shape
            if isinstance(layer, Model) and layer.inputs
            else getattr(layer, "_batch_input_shape", None)
        )
        if not self._sequence and not self._ends and sizes is not None:
            self._start(Input(batch_shape=sizes, dtype=layer.dtype, name=f"{layer.name}_input"))
        if self._ends:
            self._ends.append(layer(self._ends[-1]))
        self._sequence.append(layer)
        self._reconnect()

    def pop(self) -> None:
        """Remove the last layer."""
        if not self._sequence:
            raise TypeError(f"Model {self.name!r} has no layer to remove")
        self._sequence.pop()
        del self._ends[len(self._sequence) + 1 :]
        self._reconnect()

    def _start(self, x: Tensor) -> None:
        self._ends = [x]
        for layer in self._sequence:
            self._ends.append(layer(self._ends[-1]))
        self._reconnect()

    def _reconnect(self) -> None:
        if self._ends:
            self.inputs, self.outputs = self._ends[:1], nest.flatten(self._ends[-1])
            self._calls[:1], self.built = [Call(self, self._ends[0], (), {}, self._ends[-1])], True

    def build(self, input_shape: Any = None) -> None:
        if not self._ends and input_shape is not None:
            self._start(stand_ins(input_shape, self._input_dtype()))
        self.built = True

    def _build_for(self, inputs: Any) -> None:
        self.built = True  # the call itself builds the layers

    def call(self, inputs: Any, training: TensorLike = None, mask: Any = None) -> Any:
        for layer in self._sequence:
            inputs = layer(inputs)
        return inputs
