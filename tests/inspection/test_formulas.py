"""`tensor.to_math()`."""

import numpy as np
import pytest
from matplotlib.mathtext import MathTextParser

import tensorstream_py as tf


@pytest.mark.parametrize(
    "text",
    [
        "a * b + sin(a)",
        "a - (b - a) / (a * b)",
        "(a + 0.5) * b**(-a)",
        "(a**b)**2 - (-1)",
        "(-(a + b)) @ b",
        "where(a > 0, a[:, 0:1], b[..., ::-1])",
        "mean(a) * [1, 2.5]",
    ],
)
def test_a_formula_reads_as_the_script_did(text):
    names = {name: tf.placeholder("float", [2, 2], name) for name in "ab"}
    names |= {"sin": tf.sin, "where": tf.where_v2, "mean": tf.reduce_mean}
    assert eval(text, names).to_math() == text


def test_what_is_used_twice_is_defined_once():
    t1, w = tf.placeholder("float", [2, 2], "t1"), tf.Variable(np.eye(2, dtype="float32"), name="w")
    hidden = tf.identity(tf.matmul(t1, w, transpose_b=True))
    first, second = tf.unstack(hidden * hidden)
    assert (first / second).to_math() == "t3[0] / t3[1]\nwhere\n  t2 = t1 @ w.T\n  t3 = unstack(t2 * t2)"


def test_a_branch_shows_what_each_side_gives():
    x = tf.placeholder("float", [], "x")
    assert tf.cond(x > 0, lambda: 2 * x, lambda: tf.sin(x)).to_math() == "cond(x > 0, 2 * x, sin(x))"
    _, second = tf.cond(x > 0, lambda: (x, -x), lambda: (x + 1, x + 2))
    assert second.to_math() == "cond(x > 0, [x, -x], [x + 1, x + 2])[1]"


def test_a_deep_graph_gives_a_formula_of_its_own_size():
    y = tf.placeholder("float", name="x")
    for _ in range(2000):
        y = y * y
    assert len(y.to_math()) < 2000 * 30 and y._repr_latex_() is None


def test_a_notebook_shows_latex():
    x = tf.placeholder("float", name="x")
    expected = r"\frac{\sqrt{x}}{{\left(x + 1 \cdot 10^{-8}\right)}^2} \cdot \operatorname{tanh}\left(x\right)"
    assert (tf.sqrt(x) / tf.square(x + 1e-8) * tf.tanh(x))._repr_latex_() == rf"$\displaystyle {expected}$"
    assert x._repr_latex_() is None
    assert MathTextParser("path").parse(f"${expected}$").width > 0


def test_names_stay_text_in_latex():
    x = tf.placeholder("float", name="}$\\input{a_b}%^\n")
    assert x.to_math(latex=True) == r"\mathrm{\}\$\backslash{}input\{a\_b\}\%\hat{}\ }"
