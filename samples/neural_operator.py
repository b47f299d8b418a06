"""Learn to solve Burgers' equation from any start, with a Fourier neural operator.

    u_t + u u_x = 0.1 u_xx  on a circle,   from u at t = 0 to u at t = 1

The Cole-Hopf transform gives the exact answers. The operator is trained on 64 points, and tested on new starts at 256.
"""

import argparse

import numpy as np
from matplotlib.figure import Figure
from tqdm import trange

import tensorstream_py as tf

VISCOSITY, WAVES = 0.1, 4  # a start is a sum of this many waves
WIDTH, MODES, LAYERS, BATCH = 16, 12, 3, 16
FINE, COARSE = 256, 64
GRID = np.linspace(0, 2 * np.pi, FINE, endpoint=False)


def examples(rng: np.random.Generator, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Random starts on GRID, and what they become. With u = -2 VISCOSITY (log phi)_x, phi obeys the heat equation."""
    k = np.arange(1, WAVES + 1)[:, None]
    waves = 0.5 * (rng.normal(size=(count, WAVES, 2)) @ [1, 1j])[:, :, None] * np.exp(1j * k * GRID) / k**1.5
    start, integral = waves.sum(1).real, (waves / (1j * k)).sum(1).real
    k = np.arange(FINE // 2 + 1)
    phi = np.fft.rfft(np.exp(-integral / (2 * VISCOSITY))) * np.exp(-VISCOSITY * k**2)
    return start, -2 * VISCOSITY * np.fft.irfft(1j * k * phi) / np.fft.irfft(phi)


def spectral_convolution(h: tf.Tensor) -> tf.Tensor:
    """Mix the channels of each of the lowest modes by a complex matrix of its own, and drop the other modes."""
    initializer = tf.random_normal_initializer(stddev=1 / WIDTH)
    parts = (tf.get_variable(part, [MODES, WIDTH, WIDTH], initializer=initializer) for part in ("real", "imaginary"))
    modes = tf.signal.rfft(tf.transpose(h, [0, 2, 1]))[:, :, :MODES]
    mixed = tf.einsum("bim,mio->bom", modes, tf.complex(*parts))
    return tf.transpose(tf.signal.irfft(mixed, [int(h.shape[1])]), [0, 2, 1])


def operator(start: tf.Tensor) -> tf.Tensor:
    """No weight depends on the number of points, so every grid shares them."""
    with tf.variable_scope("operator", reuse=tf.AUTO_REUSE):
        h = tf.layers.dense(start[:, :, None], WIDTH, name="lift")
        for layer in range(LAYERS):
            with tf.variable_scope(f"layer_{layer}"):
                h = tf.nn.swish(spectral_convolution(h) + tf.layers.dense(h, WIDTH, name="local"))
        return tf.layers.dense(h, 1, name="project")[:, :, 0]


def plot(path: str, starts: np.ndarray, predictions: np.ndarray, answers: np.ndarray) -> None:
    figure = Figure(figsize=(11, 3.5), layout="constrained")
    for axes, start, prediction, answer in zip(figure.subplots(1, 3, sharey=True), starts, predictions, answers):
        axes.plot(GRID, start, color="silver", label="start")
        axes.plot(GRID, prediction, linewidth=3, label="operator")
        axes.plot(GRID, answer, "k--", label="exact")
        axes.set(xlabel="x")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper")
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--evaluator", help="numpy, opencl, opencl:<device number> or auto")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plot", metavar="PATH", default="neural_operator.png")
    parser.add_argument("--steps", type=int, default=1000)
    args = parser.parse_args()

    tf.set_random_seed(args.seed)
    rng = np.random.default_rng(args.seed)
    start, answer, fine_start = (tf.placeholder(tf.float32, [None, points]) for points in (COARSE, COARSE, FINE))
    loss = tf.sqrt(tf.reduce_mean(tf.square(operator(start) - answer)))
    rate = tf.train.cosine_decay(0.01, tf.train.get_or_create_global_step(), args.steps)
    train = tf.train.AdamOptimizer(rate).minimize(loss, tf.train.get_global_step())
    starts, answers = examples(rng, 100)

    with tf.Session(evaluator=args.evaluator) as session:
        session.run(tf.global_variables_initializer())
        for _ in trange(args.steps, unit="step"):
            before, after = (u[:, :: FINE // COARSE] for u in examples(rng, BATCH))
            session.run(train, {start: before, answer: after})
        predictions = session.run(operator(fine_start), {fine_start: starts})

    plot(args.plot, starts, predictions, answers)
    print(f"plot: {args.plot}")
    print(f"relative L2 error: {np.linalg.norm(predictions - answers) / np.linalg.norm(answers):.3e}")


if __name__ == "__main__":
    main()
