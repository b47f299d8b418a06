"""One op for a whole training step, and a loop that runs it."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ...base import dtypes
from ...base.logging import get_logger
from ...formats.summaries import ops as summary
from ...graph import GraphKeys, Tensor, TensorLike, name_scope
from ...networks import initializers
from ...networks.sharing.scopes import variable_scope
from ...networks.sharing.store import get_variable
from ...ops.arrays.gathering import IndexedSlices
from ...ops.arrays.shaping import shape
from ...ops.core.basics import control_dependencies, get_collection, identity
from ...ops.core.debugging import check_numerics as checked
from ...ops.math.elementwise import cast
from ...ops.math.norms import clip_by_global_norm, clip_by_norm, global_norm
from ...ops.math.random import truncated_normal
from ...training import optimizers
from ...training.monitored import MonitoredTrainingSession, Scaffold
from ...training.optimizer import Optimizer
from ...training.steps import get_global_step, get_or_create_global_step

Pairs = list[tuple[Any, Any]]  # of a gradient, or None, and its variable

_THE_GLOBAL_STEP: Any = object()  # None means that no step is counted


def _changed(grad: Any, change: Callable[[Tensor], Tensor]) -> Any:
    if isinstance(grad, IndexedSlices):
        return IndexedSlices(change(grad.values), grad.indices, grad.dense_shape)
    return None if grad is None else change(grad)


def clip_gradient_norms(gradients_to_variables: Pairs, max_norm: TensorLike) -> Pairs:
    """Clip each gradient on its own to a norm of `max_norm`."""
    return [(_changed(grad, lambda g: clip_by_norm(g, max_norm)), var) for grad, var in gradients_to_variables]


def multiply_gradients(grads_and_vars: Pairs, gradient_multipliers: Mapping[Any, TensorLike]) -> Pairs:
    """Scale the gradients of some variables, which are given as themselves or by name."""

    def scaled(grad: Any, var: Any) -> Any:
        keys = [key for key in (var, var.op.name, var.name) if key in gradient_multipliers]
        return _changed(grad, lambda g: g * cast(gradient_multipliers[keys[0]], g.dtype)) if keys else grad

    return [(scaled(grad, var), var) for grad, var in grads_and_vars]


def add_gradients_summaries(grads_and_vars: Pairs) -> list[Tensor]:
    """A histogram of each gradient, and its norm."""
    given = {var.op.name: getattr(grad, "values", grad) for grad, var in grads_and_vars if grad is not None}
    histograms = [summary.histogram(f"{name}/gradient", grad) for name, grad in given.items()]
    return histograms + [summary.scalar(f"{name}/gradient_norm", global_norm([grad])) for name, grad in given.items()]


def _after(ops: Iterable[Any], x: Tensor, name: str | None = None) -> Tensor:
    with control_dependencies(list(ops)):
        return identity(x, name)


def _update_ops(given: Iterable[Any] | None) -> Iterable[Any]:
    return get_collection(GraphKeys.UPDATE_OPS) if given is None else given


def create_train_op(
    total_loss: Tensor,
    optimizer: Optimizer,
    global_step: Any = _THE_GLOBAL_STEP,
    update_ops: Iterable[Any] | None = None,
    variables_to_train: list[Any] | None = None,
    clip_gradient_norm: float = 0,
    summarize_gradients: bool = False,
    gate_gradients: Any = None,
    aggregation_method: Any = None,
    colocate_gradients_with_ops: bool = False,
    gradient_multipliers: Mapping[Any, TensorLike] | None = None,
    check_numerics: bool = True,
) -> Tensor:
    """The loss, as a tensor that also runs `update_ops`, by default the collection, and one step of `optimizer`."""
    step = get_or_create_global_step() if global_step is _THE_GLOBAL_STEP else global_step
    pairs = multiply_gradients(optimizer.compute_gradients(total_loss, variables_to_train), gradient_multipliers or {})
    pairs = clip_gradient_norms(pairs, clip_gradient_norm) if clip_gradient_norm > 0 else pairs
    if summarize_gradients:
        add_gradients_summaries(pairs)
    effects = [*_update_ops(update_ops), optimizer.apply_gradients(pairs, step)]
    with name_scope("train_op"):
        train_op = _after(effects, checked(total_loss, "The loss is not finite") if check_numerics else total_loss)
    train_op.graph.add_to_collection(GraphKeys.TRAIN_OP, train_op)
    return train_op


OPTIMIZER_CLS_NAMES: dict[str, Callable[..., Optimizer]] = {
    "Adagrad": optimizers.AdagradOptimizer,
    "Adam": optimizers.AdamOptimizer,
    "Momentum": lambda learning_rate: optimizers.MomentumOptimizer(learning_rate, 0.9),
    "RMSProp": optimizers.RMSPropOptimizer,
    "SGD": optimizers.GradientDescentOptimizer,
}
OPTIMIZER_SUMMARIES = ["learning_rate", "loss", "gradients", "gradient_norm", "global_gradient_norm"]


def _optimizer(given: Any, rate: TensorLike) -> Optimizer:
    if isinstance(given, str):
        if given not in OPTIMIZER_CLS_NAMES or rate is None:
            raise ValueError(
                f"optimize_loss needs a learning_rate and one of {list(OPTIMIZER_CLS_NAMES)}, not {given!r}"
            )
        given = OPTIMIZER_CLS_NAMES[given]
    return given if isinstance(given, Optimizer) else given() if rate is None else given(rate)


def optimize_loss(
    loss: Tensor,
    global_step: Any,
    learning_rate: TensorLike,
    optimizer: Any,
    gradient_noise_scale: float | None = None,
    gradient_multipliers: Mapping[Any, TensorLike] | None = None,
    clip_gradients: Any = None,
    learning_rate_decay_fn: Callable[[Tensor, Any], Tensor] | None = None,
    update_ops: Iterable[Any] | None = None,
    variables: list[Any] | None = None,
    name: str | None = None,
    summaries: Iterable[str] | None = None,
    colocate_gradients_with_ops: bool = False,
    increment_global_step: bool = True,
) -> Tensor:
    """Like `create_train_op`, for an optimizer, its class, its name, or a function of the rate that makes one.

    `clip_gradients` is a global norm, or a function that changes the pairs of a gradient and a variable.
    """
    step = get_global_step() if global_step is None else global_step
    with variable_scope(name, "OptimizeLoss", [loss]):
        rate = learning_rate
        if isinstance(rate, float):  # checkpoints hold it as a variable
            rate = get_variable("learning_rate", [], dtypes.float32, initializers.constant(rate), trainable=False)
        rate = learning_rate_decay_fn(rate, step) if learning_rate_decay_fn else rate
        chosen = _optimizer(optimizer, rate)
        pairs = [(grad, var) for grad, var in chosen.compute_gradients(loss, variables) if grad is not None]
        if gradient_noise_scale is not None:
            pairs = [(_changed(grad, lambda g: _noisy(g, gradient_noise_scale)), var) for grad, var in pairs]
        pairs = multiply_gradients(pairs, gradient_multipliers or {})
        _summarize(summaries, loss, rate, pairs)
        if callable(clip_gradients):
            pairs = clip_gradients(pairs)
        elif clip_gradients is not None:
            pairs = list(
                zip(clip_by_global_norm([grad for grad, _ in pairs], clip_gradients)[0], [v for _, v in pairs])
            )
        applied = chosen.apply_gradients(pairs, step if increment_global_step else None, "train")
        return _after([*_update_ops(update_ops), applied], loss)


def _noisy(grad: Tensor, scale: float) -> Tensor:
    return grad + truncated_normal(shape(grad), stddev=scale, dtype=grad.dtype)


def _summarize(wanted: Iterable[str] | None, loss: Tensor, rate: TensorLike, pairs: Pairs) -> None:
    wanted = {"loss", "learning_rate", "global_gradient_norm"} if wanted is None else set(wanted)
    if unknown := wanted.difference(OPTIMIZER_SUMMARIES):
        raise ValueError(f"summaries must be among {OPTIMIZER_SUMMARIES}, but got {sorted(unknown)}")
    scalars = {"loss": loss, "learning_rate": rate, "global_gradient_norm": global_norm([grad for grad, _ in pairs])}
    for name, value in scalars.items():
        if name in wanted and value is not None:
            summary.scalar(name, value)
    if wanted & {"gradients", "gradient_norm"}:
        add_gradients_summaries(pairs)


def train_step(sess: Any, train_op: Tensor, global_step: Tensor, train_step_kwargs: dict[str, Any]) -> tuple[Any, bool]:
    """Run one step. Gives the loss, and whether the tensor `train_step_kwargs["should_stop"]` is true afterwards."""
    loss = sess.run(train_op)
    step, asked = sess.run([global_step, {k: v for k, v in train_step_kwargs.items() if k.startswith("should_")}])
    if asked.get("should_log"):
        get_logger().info("global step %d: loss = %.4f", step, loss)
    return loss, bool(asked.get("should_stop"))


def train(
    train_op: Tensor,
    logdir: str | None,
    train_step_fn: Callable[..., tuple[Any, bool]] = train_step,
    train_step_kwargs: dict[str, Any] | None = None,
    log_every_n_steps: int = 1,
    graph: Any = None,
    master: str = "",
    is_chief: bool = True,
    global_step: Any = None,
    number_of_steps: int | None = None,
    *,
    init_fn: Callable[[Any], Any] | None = None,
    save_summaries_secs: float = 600,
    save_interval_secs: float = 600,
    session_config: Any = None,
    startup_delay_steps: int = 0,
    **scaffold: Any,
) -> Any:
    """Run `train_op` up to the global step `number_of_steps`, or until the input ends, and give the last loss.

    It resumes from the checkpoint in `logdir` if there is one, and otherwise calls `init_fn(session)`.
    The other arguments are those of `tf.train.Scaffold`.
    """
    with (graph or train_op.graph).as_default():
        step = get_or_create_global_step() if global_step is None else global_step
        if train_step_kwargs is None:
            train_step_kwargs = {"should_stop": step >= number_of_steps} if number_of_steps else {}
            train_step_kwargs |= {"should_log": step % log_every_n_steps < 1} if log_every_n_steps > 0 else {}
        loss, is_done = None, False
        with MonitoredTrainingSession(
            master,
            is_chief,
            logdir,
            Scaffold(init_fn=(lambda _, session: init_fn(session)) if init_fn else None, **scaffold),
            save_checkpoint_secs=save_interval_secs or None,
            save_summaries_secs=save_summaries_secs or None,
            save_summaries_steps=None,
            config=session_config,
        ) as session:
            while not (is_done or session.should_stop()):
                loss, is_done = train_step_fn(session, train_op, step, train_step_kwargs)
        return loss
