"""Tell three species of iris apart by four measurements, with one hidden layer. The data come with scikit-learn."""

import argparse

from sklearn.datasets import load_iris
from sklearn.model_selection import train_test_split

import tensorstream_py as tf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--evaluator", help="numpy, opencl, opencl:<device number> or auto")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=300)
    args = parser.parse_args()
    flowers, species = load_iris(return_X_y=True)
    train_x, test_x, train_y, test_y = train_test_split(flowers, species, stratify=species, random_state=args.seed)

    tf.set_random_seed(args.seed)
    x, labels = tf.placeholder(tf.float32, [None, 4]), tf.placeholder(tf.int64, [None])
    standardized = (x - train_x.mean(0)) / train_x.std(0)
    logits = tf.layers.dense(tf.layers.dense(standardized, 16, tf.tanh), 3)
    step = tf.train.AdamOptimizer(0.01).minimize(tf.losses.sparse_softmax_cross_entropy(labels, logits))
    accuracy = tf.reduce_mean(tf.cast(tf.equal(tf.argmax(logits, 1), labels), tf.float32))

    with tf.Session(evaluator=args.evaluator) as session:
        session.run(tf.global_variables_initializer())
        for _ in range(args.steps):
            session.run(step, {x: train_x, labels: train_y})
        print(f"test accuracy: {session.run(accuracy, {x: test_x, labels: test_y}):.4f}")


if __name__ == "__main__":
    main()
