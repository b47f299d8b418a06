"""What a layer can tell of itself: its arguments, its weights, and the tensors that it was called on."""

from collections.abc import Callable, Sequence
from typing import Any, Self

from ...base import nest
from ...base.configs import config_of
from ...graph import Graph, Tensor, TensorShape
from ...graph.defaults import session_or_default
from ...graph.nodes import ancestors


class _Derived:
    """A property that yields to an attribute of the same name, since subclasses often set `self.output` or the like."""

    def __init__(self, compute: Callable[[Any], Any]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, layer: Any, owner: Any = None) -> Any:
        return self if layer is None else self._compute(layer)


class LayerMembers:
    """The part of `Layer` that only looks."""

    name: str | None
    built: bool
    weights: Any
    losses: Any
    updates: Any
    _calls: Sequence[Any] = ()  # the inputs and the outputs of each
    input_spec: Any = None
    dynamic = False

    def count_params(self) -> int:
        """The number of elements in all the weights."""
        if not self.built:
            raise ValueError(f"{type(self).__name__} has no weights to count until it is first called")
        return sum(weight.shape.num_elements() for weight in dict.fromkeys(self.weights))

    def get_weights(self) -> list[Any]:
        """The values of `weights` in the default session."""
        return session_or_default(None, "Reading a layer's weights").run(list(self.weights))

    def set_weights(self, weights: Sequence[Any]) -> None:
        """Give `weights` new values in the default session."""
        if len(weights) != len(self.weights):
            raise ValueError(f"The layer has {len(self.weights)} weights, but got {len(weights)} values")
        session_or_default(None, "Setting a layer's weights")._load(dict(zip(self.weights, weights)))

    def get_config(self) -> dict[str, Any]:
        """The arguments from which `from_config` makes a like layer."""
        return config_of(self)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        """A new layer with the arguments that `get_config` gave."""
        return cls(**config)

    def compute_output_shape(self, input_shape: Any) -> TensorShape:
        """The shape of the output for an input of `input_shape`. A subclass of one's own must define it."""
        raise NotImplementedError(f"{type(self).__name__} does not define compute_output_shape")

    def get_losses_for(self, inputs: Any) -> list[Tensor]:
        """The losses that depend on `inputs` or, for None, those that depend on no input."""
        return self._depending_on(inputs, self.losses)

    def get_updates_for(self, inputs: Any) -> list[Tensor]:
        """The updates that depend on `inputs` or, for None, those that depend on no input."""
        return self._depending_on(inputs, self.updates)

    def _depending_on(self, inputs: Any, results: Sequence[Any]) -> list[Any]:
        sources = set(nest.flatten([given for given, _ in self._calls] if inputs is None else inputs))

        def depends(result: Any) -> bool:
            ops = ancestors([getattr(result, "op", result)], lambda op: [x.op for x in op.inputs])
            return any(x in sources for op in ops for x in op.outputs)

        return [result for result in results if depends(result) != (inputs is None)]

    def _call(self, node_index: int) -> tuple[Any, Any]:
        if not self._calls:
            raise AttributeError(f"{type(self).__name__} has no input or output until it is first called")
        return self._calls[node_index]

    def get_input_at(self, node_index: int) -> Any:
        """The inputs of the call numbered `node_index`."""
        return self._call(node_index)[0]

    def get_output_at(self, node_index: int) -> Any:
        """The outputs of the call numbered `node_index`."""
        return self._call(node_index)[1]

    def get_input_shape_at(self, node_index: int) -> Any:
        """The shapes of the inputs of the call numbered `node_index`, as tuples."""
        return nest.map_structure(_sizes, self.get_input_at(node_index))

    def get_output_shape_at(self, node_index: int) -> Any:
        """The shapes of the outputs of the call numbered `node_index`, as tuples."""
        return nest.map_structure(_sizes, self.get_output_at(node_index))

    @_Derived
    def input(self) -> Any:
        """The inputs of the first call."""
        return self.get_input_at(0)

    @_Derived
    def output(self) -> Any:
        """The outputs of the first call."""
        return self.get_output_at(0)

    @_Derived
    def input_shape(self) -> Any:
        """The shapes of the inputs of the first call."""
        return self.get_input_shape_at(0)

    @_Derived
    def output_shape(self) -> Any:
        """The shapes of the outputs of the first call."""
        return self.get_output_shape_at(0)

    @_Derived
    def graph(self) -> Graph | None:
        """The graph of the first call, if there has been one."""
        return nest.flatten(self.input)[0].graph if self._calls else None


def _sizes(x: Tensor) -> tuple[int | None, ...] | None:
    return tuple(x.shape.as_list()) if x.shape else None
