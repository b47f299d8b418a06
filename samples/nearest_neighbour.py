"""Read handwritten digits by a vote among the most similar known ones. The data come with scikit-learn."""

import argparse

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import tensorstream_py as tf


def plot(path: str, queries: np.ndarray, neighbours: np.ndarray) -> None:
    figure = Figure(figsize=(len(queries), 2.4), layout="constrained")
    figure.suptitle("test digits, above their nearest neighbours")
    for axes, image in zip(figure.subplots(2, len(queries)).flat, [*queries, *neighbours]):
        axes.imshow(image.reshape(8, 8), cmap="gray_r")
        axes.set_axis_off()
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--evaluator", help="numpy, opencl, opencl:<device number> or auto")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--neighbours", type=int, default=3)
    parser.add_argument("--plot", metavar="PATH", help="draw some digits and their neighbours")
    args = parser.parse_args()
    known_x, test_x, known_y, test_y = train_test_split(*load_digits(return_X_y=True), random_state=args.seed)

    known, queries = tf.constant(known_x, tf.float32), tf.placeholder(tf.float32, [None, 64])
    # The squared distance is |query|^2 - closeness, and the first term is the same for every neighbour.
    closeness = 2 * tf.matmul(queries, known, transpose_b=True) - tf.reduce_sum(tf.square(known), 1)
    nearest = tf.nn.top_k(closeness, args.neighbours).indices
    votes = tf.reduce_sum(tf.one_hot(tf.gather(known_y, nearest), 10), 1)

    with tf.Session(evaluator=args.evaluator) as session:
        predicted, found = session.run([tf.argmax(votes, 1), nearest], {queries: test_x})

    if args.plot:
        plot(args.plot, test_x[:10], known_x[found[:10, 0]])
    print(f"test accuracy: {(predicted == test_y).mean():.4f}")


if __name__ == "__main__":
    main()
