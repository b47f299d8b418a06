"""Find the ground state of four fermions in a trap, by variational Monte Carlo.

    H = sum_i (p_i^2 + x_i^2) / 2 + k sum_{i<j} (x_i - x_j)^2 / 2

The springs between the particles make this Moshinsky's model, whose energy and density are known exactly. The local
energy needs the Laplacian of the logarithm of a determinant.
"""

import argparse

import numpy as np
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter1d
from scipy.special import eval_hermite, factorial
from tqdm import trange

import tensorstream_py as tf

PARTICLES, SPRING, WIDTH = 4, 0.5, 16
MOVES, STRIDE = 5, 0.3  # of each walker, between two updates of the weights
# The centre of mass swings at frequency 1, and the other modes at this one.
FREQUENCY = np.sqrt(1 + PARTICLES * SPRING)
EXACT_ENERGY = (1 + (PARTICLES**2 - 1) * FREQUENCY) / 2


def exact_density(x: np.ndarray) -> np.ndarray:
    """That of free fermions in a trap of FREQUENCY, blurred by the wider swing of the centre. `x` is evenly spaced."""
    levels, y = np.arange(PARTICLES)[:, None], np.sqrt(FREQUENCY) * x
    states = eval_hermite(levels, y) ** 2 * np.exp(-y * y) / (2**levels * factorial(levels))
    blur = np.sqrt((1 - 1 / FREQUENCY) / (2 * PARTICLES))
    return gaussian_filter1d(np.sqrt(FREQUENCY / np.pi) * states.mean(0), blur / (x[1] - x[0]))


def log_amplitude(x: tf.Tensor) -> tf.Tensor:
    """log |psi| of each row. A network that sees one particle and the centre reshapes the orbitals of free fermions."""
    with tf.variable_scope("psi", reuse=tf.AUTO_REUSE):
        features = tf.stack([x, x - tf.reduce_mean(x, 1, keepdims=True)], 2)
        hidden = tf.layers.dense(features, WIDTH, tf.nn.softplus, name="hidden")
        exponents = tf.layers.dense(hidden, PARTICLES, kernel_initializer=tf.zeros_initializer(), name="exponents")
    powers = tf.stack([x**power for power in range(PARTICLES)], 2)
    return tf.linalg.slogdet(powers * tf.exp(exponents))[1] - tf.reduce_sum(x * x, 1) / 2


def local_energy(log_psi: tf.Tensor, x: tf.Tensor) -> tf.Tensor:
    slope = tf.gradients(log_psi, x)[0]
    kinetic = -(tf.laplacian(log_psi[:, None], x)[:, 0] + tf.reduce_sum(slope * slope, 1)) / 2
    springs = SPRING / 4 * tf.reduce_sum(tf.square(x[:, :, None] - x[:, None, :]), [1, 2])
    return kinetic + tf.reduce_sum(x * x, 1) / 2 + springs


def metropolis_move(x: tf.Tensor, log_psi: tf.Tensor) -> tf.Tensor:
    proposal = x + tf.random_normal(tf.shape(x), stddev=STRIDE, dtype=x.dtype)
    odds = tf.exp(2 * (log_amplitude(proposal) - log_psi))
    return tf.where(tf.random_uniform(tf.shape(odds), dtype=x.dtype) < odds, proposal, x)


def plot(path: str, energies: list[float], positions: np.ndarray) -> None:
    figure = Figure(figsize=(10, 4), layout="constrained")
    left, right = figure.subplots(1, 2)
    left.plot(energies, label="mean of the walkers")
    left.axhline(EXACT_ENERGY, color="black", linestyle="--", label="exact")
    left.set(title="energy", xlabel="step")
    left.legend()
    grid = np.linspace(-3.5, 3.5, 351)
    right.hist(positions.ravel(), grid[::5], density=True)
    right.plot(grid, exact_density(grid), "k--")
    right.set(title="density of particles", xlabel="x")
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--evaluator", help="numpy, opencl, opencl:<device number> or auto")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plot", metavar="PATH", default="fermions.png")
    parser.add_argument("--walkers", type=int, default=500)
    parser.add_argument("--steps", type=int, default=400)
    args = parser.parse_args()

    tf.set_random_seed(args.seed)
    x = tf.placeholder(tf.float64, [None, PARTICLES])  # near a node, huge terms cancel in the local energy
    log_psi = log_amplitude(x)
    moved = metropolis_move(x, log_psi)
    energies = tf.stop_gradient(local_energy(log_psi, x))
    energy = tf.reduce_mean(energies)
    rate = tf.train.cosine_decay(0.03, tf.train.get_or_create_global_step(), args.steps)
    surrogate = 2 * tf.reduce_mean((energies - energy) * log_psi)  # its gradient is that of the expected energy
    train = tf.train.AdamOptimizer(rate).minimize(surrogate, tf.train.get_global_step())

    with tf.Session(evaluator=args.evaluator) as session:

        def wander(walkers: np.ndarray, moves: int) -> np.ndarray:
            for _ in range(moves):
                walkers = session.run(moved, {x: walkers})
            return walkers

        session.run(tf.global_variables_initializer())
        walkers = wander(np.random.default_rng(args.seed).normal(size=(args.walkers, PARTICLES)), 20 * MOVES)
        history, positions = [], []
        for _ in trange(args.steps, unit="step"):
            walkers = wander(walkers, MOVES)
            history.append(session.run([energy, train], {x: walkers})[0])
            positions.append(walkers)

    settled = max(1, args.steps // 5)
    found = np.mean(history[-settled:])
    plot(args.plot, history, np.array(positions[-settled:]))
    print(f"plot: {args.plot}")
    print(f"energy: {found:.4f}, exactly {EXACT_ENERGY:.4f}")
    print(f"relative error: {abs(found / EXACT_ENERGY - 1):.3e}")


if __name__ == "__main__":
    main()
