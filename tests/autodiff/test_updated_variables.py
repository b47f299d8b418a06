"""A derivative takes the value of a variable that its op took, whatever is assigned before or after."""

import pytest

import tensorstream_py as tf

pytestmark = pytest.mark.parametrize("mode", ["auto", "reverse"])
PRODUCTS = {
    "plain": lambda x, w: x * w,
    "branch": lambda x, w: tf.cond(x > 0, lambda: x * w, lambda: x),
    "loop": lambda x, w: tf.foldl(lambda state, row: state * w, tf.zeros(1), x),
}


def square_and_two_derivatives(y, x, mode):
    (first,) = tf.gradients(tf.square(y), x, mode=mode)
    (second,) = tf.gradients(first, x, mode=mode)
    with tf.Session(evaluator="numpy") as session:
        session.run(tf.global_variables_initializer())
        return session.run([tf.square(y), first, second])


@pytest.mark.parametrize("product", PRODUCTS)
def test_an_update_after_the_op_is_not_seen(product, mode):
    x, w = tf.constant(3.0), tf.Variable(2.0)
    y = PRODUCTS[product](x, w)
    with tf.control_dependencies([w.assign(10.0)]):
        y = tf.identity(y)
    assert square_and_two_derivatives(y, x, mode) == [36, 24, 8]


@pytest.mark.parametrize("product", PRODUCTS)
def test_an_update_before_the_op_is_seen(product, mode):
    x, w = tf.constant(3.0), tf.Variable(2.0)
    with tf.control_dependencies([w.assign(10.0)]):
        late = tf.identity(x)
    assert square_and_two_derivatives(PRODUCTS[product](late, w), x, mode) == [900, 600, 200]
