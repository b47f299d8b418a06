"""What scripts call at their top to get TensorFlow 1's behaviour, which is the only one here."""

VERSION = "1.15.5"  # of the TensorFlow whose behaviour this library has


def disable_v2_behavior() -> None:
    """Nothing: there is no other behaviour."""


disable_control_flow_v2 = disable_eager_execution = disable_resource_variables = disable_v2_behavior
disable_tensor_equality = disable_v2_tensorshape = disable_v2_behavior


def executing_eagerly() -> bool:
    """False: ops only build a graph. `nd` is the imperative front."""
    return False


executing_eagerly_outside_functions = executing_eagerly
