"""The base of layers and recurrent cells: an object that makes its variables when it first sees its input."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from ...base import dtypes, nest
from ...graph import GraphKeys, Tensor, TensorLike, convert_to_tensor, get_default_graph
from ...graph.conversion import graph_of
from ...ops.state.variables import Variable, is_trainable
from .. import initializers
from .layer_members import LayerMembers
from .scopes import VariableScope, variable_scope
from .store import get_variable, regularize


class Layer(LayerMembers):
    """A subclass makes variables in `build(input_shape)`, by `add_weight`, and defines `call(inputs)`.

    Its variable scope is fixed at the first call: `name` or the class's name, with a number if that is taken.
    """

    trainable: bool = True
    name: str | None = None
    weights: list[Variable]
    losses: list[Tensor]
    updates: list[Tensor]

    def __init__(
        self,
        trainable: bool = True,
        name: str | None = None,
        dtype: Any = None,  # by default, that of the first input
        *,
        _reuse: Any = None,
        _scope: str | VariableScope | None = None,  # to be taken as it is, without a number
    ) -> None:
        self.trainable, self.name, self.dtype, self._reuse, self._scope = trainable, name, dtype, _reuse, _scope
        self.built = False
        vars(self).update(weights=[], losses=[], updates=[])  # not by assignment: Keras' layers compute these
        self._own_scope: VariableScope | None = None

    def build(self, input_shape: Any) -> None:
        """Make the layer's weights. The first call of the layer does this, with the shape of its inputs."""
        self.built = True

    def call(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        """The layer's computation, which a subclass defines. To use a layer, call the layer itself."""
        return inputs

    def __call__(self, inputs: Any, *args: Any, scope: str | VariableScope | None = None, **kwargs: Any) -> Any:
        with graph_of(nest.flatten(inputs)).as_default() as graph:
            inputs = _as_tensors(inputs)
            own, variables = self._claim_scope(scope), graph.get_collection_ref(GraphKeys.GLOBAL_VARIABLES)
            first_new = len(variables)
            with (
                variable_scope(own, reuse=self.built or self._reuse, auxiliary_name_scope=False),
                graph.name_scope(own.original_name_scope),
            ):
                if not self.built:
                    self.dtype = dtypes.as_dtype(self.dtype or nest.flatten(inputs)[0].dtype)
                    self.build(nest.map_structure(lambda x: x.shape, inputs))
                    self.built = True
                outputs = self.call(inputs, *args, **kwargs)
        self._calls = [*self._calls, (inputs, outputs)]
        self.weights += [variable for variable in variables[first_new:] if variable not in self.weights]
        return outputs

    def apply(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        """The same as calling the layer."""
        return self(inputs, *args, **kwargs)

    def _claim_scope(self, scope: str | VariableScope | None = None) -> VariableScope:
        if self._own_scope is None:
            base = self.name or re.sub(r"(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", type(self).__name__).lower()
            with variable_scope(self._scope or scope or (base if self._reuse else None), base) as self._own_scope:
                self.name = self.name or self._own_scope.name.rpartition("/")[2]
        return self._own_scope

    def add_weight(
        self,
        name: str,
        shape: Any,
        dtype: Any = None,
        initializer: Any = None,
        regularizer: Callable[..., Any] | None = None,
        trainable: bool | None = None,
        constraint: Callable[..., Any] | None = None,
        use_resource: bool | None = None,
        synchronization: Any = None,
        aggregation: Any = None,
        partitioner: Any = None,
    ) -> Variable:
        """A variable in the layer's scope. `regularizer` adds to the scope's, but not for a reused variable."""
        first_new = get_default_graph().version
        with variable_scope(self._claim_scope(), reuse=self.built or self._reuse, auxiliary_name_scope=False):
            trainable, initializer = (
                is_trainable(trainable, synchronization) and self.trainable,
                _as_initializer(initializer),
            )
            weight = get_variable(name, shape, dtype or self.dtype, initializer, None, trainable, constraint=constraint)
        if regularizer and weight.op.id >= first_new:
            self.losses += regularize(weight, regularizer)
        self.weights.append(weight)
        return weight

    add_variable = add_weight

    def add_loss(self, losses: Tensor | Iterable[Tensor], inputs: Any = None) -> None:
        """Add a loss, or several, to the layer's `losses` and to the graph's regularization losses."""
        for loss in nest.flatten(losses):
            self.losses.append(loss)
            loss.graph.add_to_collection(GraphKeys.REGULARIZATION_LOSSES, loss)

    def add_update(self, updates: Tensor | Iterable[Tensor], inputs: Any = None) -> None:
        """A layer that is not trainable is never updated."""
        for update in nest.flatten(updates) if self.trainable else ():
            self.updates.append(update)
            update.graph.add_to_collection(GraphKeys.UPDATE_OPS, update)

    @property
    def scope_name(self) -> str:
        if self._own_scope is None:
            raise ValueError("A layer has no scope until it is first called")
        return self._own_scope.name

    @property
    def variables(self) -> list[Variable]:
        return list(self.weights)

    @property
    def trainable_weights(self) -> list[Variable]:
        return [weight for weight in self.weights if getattr(weight, "trainable", False)]

    @property
    def non_trainable_weights(self) -> list[Variable]:
        return [weight for weight in self.weights if not getattr(weight, "trainable", False)]

    trainable_variables, non_trainable_variables = trainable_weights, non_trainable_weights


def _as_tensors(inputs: TensorLike) -> Any:
    """A structure of tensors stays one; lists of numbers are a single tensor."""
    if all(hasattr(leaf, "shape") for leaf in nest.flatten(inputs)):
        return nest.map_structure(convert_to_tensor, inputs)
    return convert_to_tensor(inputs)


def _as_initializer(initializer: Any) -> Any:
    if not isinstance(initializer, str):
        return initializer
    # The names of random_normal and its like stand for Keras's defaults, not for those of these classes.
    keras = {"random_normal": (0.0, 0.05), "truncated_normal": (0.0, 0.05), "random_uniform": (-0.05, 0.05)}
    kind = getattr(initializers, initializer, None)
    if not (isinstance(kind, type) and issubclass(kind, initializers.Initializer)):
        raise ValueError(f"There is no initializer named {initializer!r}; see tf.initializers")
    return kind(*keras.get(initializer, ()))
