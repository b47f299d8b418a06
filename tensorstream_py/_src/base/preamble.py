"""What scripts call at their top to get TensorFlow 1's behaviour."""

VERSION = "1.15.5"  # of the TensorFlow whose behaviour this library has


class Shapes:
    give_ints = False  # whether `shape[axis]` is an int or None, rather than a `Dimension`


def enable_v2_tensorshape() -> None:
    """Have `shape[axis]` give an int or None, rather than a `Dimension`."""
    Shapes.give_ints = True


def disable_v2_behavior() -> None:
    """Undo `enable_v2_tensorshape`, which is all of TensorFlow 2's behaviour that there is."""
    Shapes.give_ints = False


def disable_eager_execution() -> None:
    """Nothing: there is no other behaviour."""


disable_control_flow_v2 = disable_resource_variables = disable_tensor_equality = disable_eager_execution
disable_v2_tensorshape = disable_v2_behavior


def executing_eagerly() -> bool:
    """False: ops only build a graph. `nd` is the imperative front."""
    return False


executing_eagerly_outside_functions = executing_eagerly


def enable_resource_variables() -> None:
    """Nothing: there is one kind of variable, and one kind of branch and loop, which can do what either kind can."""


enable_control_flow_v2 = enable_resource_variables
