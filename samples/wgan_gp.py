"""Learn a ring of eight Gaussians with a Wasserstein GAN and a gradient penalty, after Gulrajani et al. (2017).

The penalty is on the critic's slope, so training the critic differentiates a derivative.
"""

import argparse

import numpy as np
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist
from tqdm import trange

import tensorstream_py as tf

MODES, RADIUS, SPREAD = 8, 2.0, 0.1
BATCH_SIZE, WIDTH, CRITIC_STEPS, PENALTY = 256, 64, 5, 0.1


def ring(count: int) -> tf.Tensor:
    angles = 2 * np.pi / MODES * tf.cast(tf.random_uniform([count], 0, MODES, tf.int32), tf.float32)
    return RADIUS * tf.stack([tf.cos(angles), tf.sin(angles)], 1) + tf.random_normal([count, 2], stddev=SPREAD)


def perceptron(name: str, x: tf.Tensor, outputs: int) -> tf.Tensor:
    with tf.variable_scope(name, reuse=tf.AUTO_REUSE):
        for _ in range(3):
            x = tf.layers.dense(x, WIDTH, tf.nn.relu)
        return tf.layers.dense(x, outputs)


def generator(count: int) -> tf.Tensor:
    return perceptron("generator", tf.random_normal([count, 2]), 2)


def critic(points: tf.Tensor) -> tf.Tensor:
    return perceptron("critic", points, 1)


def gradient_penalty(real: tf.Tensor, fake: tf.Tensor) -> tf.Tensor:
    between = real + tf.random_uniform([BATCH_SIZE, 1]) * (fake - real)
    (slopes,) = tf.gradients(critic(between), between)
    return tf.reduce_mean(tf.square(tf.norm(slopes, axis=1) - 1))


def energy_distance(a: np.ndarray, b: np.ndarray) -> float:
    """Zero only if the two sets of points are distributed alike."""
    return 2 * cdist(a, b).mean() - cdist(a, a).mean() - cdist(b, b).mean()


def plot(path: str, real: np.ndarray, fake: np.ndarray) -> None:
    figure = Figure(figsize=(6, 6), layout="constrained")
    axes = figure.subplots()
    axes.plot(*real.T, ".", markersize=3, label="real")
    axes.plot(*fake.T, ".", markersize=3, label="generated")
    axes.legend()
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--evaluator", help="numpy, opencl, opencl:<device number> or auto")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=2000, help="of the generator")
    parser.add_argument("--plot", metavar="PATH", help="draw real and generated points")
    args = parser.parse_args()

    tf.set_random_seed(args.seed)
    real, fake = ring(BATCH_SIZE), generator(BATCH_SIZE)
    distance = tf.reduce_mean(critic(real)) - tf.reduce_mean(critic(fake))
    critic_loss = PENALTY * gradient_penalty(real, fake) - distance
    global_step = tf.train.create_global_step()
    optimizer = tf.train.AdamOptimizer(tf.train.cosine_decay(1e-3, global_step, args.steps), beta1=0.5, beta2=0.9)
    critic_step = optimizer.minimize(critic_loss, var_list=tf.trainable_variables("critic"))
    generator_step = optimizer.minimize(distance, global_step, tf.trainable_variables("generator"))
    evaluation = ring(1000), generator(1000)

    with tf.Session(evaluator=args.evaluator) as session:
        session.run(tf.global_variables_initializer())
        for _ in trange(args.steps, unit="step"):
            for _ in range(CRITIC_STEPS):
                session.run(critic_step)
            session.run(generator_step)
        points = session.run(evaluation)

    if args.plot:
        plot(args.plot, *points)
    print(f"energy distance: {energy_distance(*points):.4f}")


if __name__ == "__main__":
    main()
