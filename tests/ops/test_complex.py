"""Complex numbers have NumPy's values, and go wherever real ones do."""

import numpy as np
import pytest

import tensorstream_py as tf

Z = np.random.default_rng(3).normal(size=(4, 6)).view(np.complex128) * 2
FUNCTIONS = {
    **{
        name: getattr(np, name)
        for name in [
            "exp",
            "expm1",
            "log",
            "log1p",
            "sqrt",
            "square",
            "sin",
            "cos",
            "tan",
            "sinh",
            "cosh",
            "tanh",
            "sign",
        ]
    },
    **{f"a{name}": getattr(np, f"arc{name}") for name in ["sin", "cos", "tan", "sinh", "cosh", "tanh"]},
    "reciprocal": lambda z: 1 / z,
    "rsqrt": lambda z: z**-0.5,
    "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
    "reduce_prod": np.prod,
    "cumsum": lambda z: np.cumsum(z, 0),
    "norm": np.linalg.norm,
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions(name):
    z = tf.placeholder(tf.complex128, [None, 3])
    got = tf.Session(evaluator="numpy").run(getattr(tf, name)(z), {z: Z})
    np.testing.assert_allclose(got, FUNCTIONS[name](Z), rtol=1e-12)


def test_zero_has_no_needless_nan():
    z = tf.placeholder(tf.complex64, [])
    values = [tf.abs(z), tf.angle(z), tf.sqrt(z), z**2, z**z, tf.sign(z)]
    slopes = [tf.gradients(y, z)[0] for y in (tf.abs(z), tf.angle(z), z**2 + z)]
    assert tf.Session(evaluator="numpy").run([values, slopes], {z: 0}) == [[0, 0, 0, 0, 1, 0], [0, 0, 1]]


def test_moving_branching_and_looping(evaluator):
    z = tf.placeholder(tf.complex128, [None, 3])
    moved = tf.pad(tf.tile(tf.gather(tf.where(tf.real(z) > 0, z, -z), [2, 0, 2])[:, ::-1], [1, 2]), [[0, 1], [0, 0]])
    turned = tf.scan(lambda state, row: tf.cond(tf.abs(row[0]) > 0, lambda: state * row, lambda: state), z)
    got = tf.Session().run([moved, turned, tf.gradients(moved, z)[0], tf.gradients(turned[-1], z)[0]], {z: Z})
    signs = np.sign(Z.real)
    want = [np.pad(np.tile((signs * Z)[[2, 0, 2], ::-1], [1, 2]), [[0, 1], [0, 0]]), np.cumprod(Z, 0)]
    want += [signs * [[2], [0], [4], [0]], np.conj(Z.prod(0) / Z)]
    for each, wanted in zip(got, want):
        np.testing.assert_allclose(each, wanted, rtol=1e-12)


def test_both_modes_agree_on_an_equation_in_complex_numbers():
    x = tf.placeholder(tf.float64, [None, 1])
    psi = tf.exp(tf.complex(-x * x, 3 * x)) / tf.sqrt(tf.complex(1 + x * x, x))
    density = tf.real(tf.reshape(psi, [-1, 1]) * psi)
    curvatures = [tf.gradients(tf.gradients(density, x, mode=mode), x, mode=mode)[0] for mode in ("auto", "reverse")]
    session, feed = tf.Session(evaluator="numpy"), {x: Z.real[:, :1] / 3}
    np.testing.assert_allclose(*session.run(curvatures, feed), rtol=1e-11)
    assert "reverse" not in session.explain(curvatures[0], feed)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_checkpoints_and_their_graphs(dtype, tmp_path):
    variable = tf.Variable(Z.astype(dtype), name="z")
    tf.identity(variable * tf.constant(1j, dtype, [4, 3]) + Z.astype(dtype), "result")
    with tf.Session(evaluator="numpy") as session:
        session.run(variable.initializer)
        path = tf.train.Saver().save(session, tmp_path / "model")
    with tf.Graph().as_default(), tf.Session(evaluator="numpy") as session:
        tf.train.import_meta_graph(f"{path}.meta").restore(session, path)
        assert session.run("z:0").dtype == dtype
        np.testing.assert_allclose(session.run("result:0"), Z * (1 + 1j), rtol=1e-6)


def test_spectrogram_helpers():
    x = np.arange(7.0)
    fetches = [
        tf.signal.frame(x, 3, 2, pad_end=True, pad_value=-1),
        tf.signal.overlap_and_add(np.ones((3, 3)), 2),
        tf.signal.fftshift(x),
        tf.signal.ifftshift(x),
        tf.signal.hamming_window(5, periodic=False),
        tf.signal.mfccs_from_log_mel_spectrograms(np.ones((1, 8))),
    ]
    want = [[[0, 1, 2], [2, 3, 4], [4, 5, 6], [6, -1, -1]], [1, 1, 2, 1, 2, 1, 1], np.fft.fftshift(x)]
    want += [np.fft.ifftshift(x), np.hamming(5), 4 * np.eye(1, 8)]
    for got, wanted in zip(tf.Session(evaluator="numpy").run(fetches), want):
        np.testing.assert_allclose(got, wanted, atol=1e-6)
