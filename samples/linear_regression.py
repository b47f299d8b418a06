"""Fit a straight line to noisy points by gradient descent: the smallest complete program."""

import argparse

import numpy as np
from matplotlib.figure import Figure

import tensorstream_py as tf

SLOPE, INTERCEPT, NOISE = 2.0, -1.0, 0.3


def plot(path: str, xs: np.ndarray, ys: np.ndarray, fitted: np.ndarray) -> None:
    figure = Figure(layout="constrained")
    axes = figure.subplots()
    axes.plot(xs, ys, ".", label="data")
    axes.plot(xs, fitted, label="fit")
    axes.legend()
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--evaluator", help="numpy, opencl, opencl:<device number> or auto")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--plot", metavar="PATH", help="draw the points and the line")
    args = parser.parse_args()
    xs = np.linspace(-1, 1, 200)
    ys = SLOPE * xs + INTERCEPT + np.random.default_rng(args.seed).normal(0, NOISE, xs.shape)

    x, y = tf.placeholder(tf.float32, [None]), tf.placeholder(tf.float32, [None])
    slope, intercept = tf.Variable(0.0), tf.Variable(0.0)
    predicted = slope * x + intercept
    loss = tf.reduce_mean(tf.square(predicted - y))
    step = tf.train.GradientDescentOptimizer(0.1).minimize(loss)

    with tf.Session(evaluator=args.evaluator) as session:
        session.run(tf.global_variables_initializer())
        for _ in range(args.steps):
            session.run(step, {x: xs, y: ys})
        fitted, error = session.run([predicted, loss], {x: xs, y: ys})
        print(f"y = {slope.eval():.3f} x {intercept.eval():+.3f}")

    if args.plot:
        plot(args.plot, xs, ys, fitted)
    print(f"mean squared error: {error:.4f}")


if __name__ == "__main__":
    main()
