"""Classify Fashion-MNIST with a small convolutional network, in three passes over the training set."""

import argparse

import numpy as np
from matplotlib.figure import Figure
from tqdm import trange

import tensorstream_py as tf
from tensorstream_py.examples.tutorials.mnist import input_data

CLASSES = ["T-shirt", "trousers", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "boot"]
BATCH_SIZE, PEAK_RATE, WARM_UP = 64, 5e-3, 0.2


def network(images: tf.Tensor) -> tf.Tensor:
    x = (images - 0.29) / 0.35  # the mean and the deviation of the pixels
    for filters in (16, 32):
        x = tf.layers.conv2d(x, filters, 3, padding="same")
        x = tf.nn.relu(tf.layers.max_pooling2d(x, 2, 2))  # relu commutes with the maximum, and here has less to do
    return tf.layers.dense(tf.layers.dense(tf.layers.flatten(x), 128, tf.nn.relu), len(CLASSES))


def learning_rate(step: tf.Tensor, steps: int) -> tf.Tensor:
    """Up in a straight line, then down to zero."""
    progress = tf.cast(step + 1, tf.float32) / (steps + 1)
    return PEAK_RATE * tf.minimum(progress / WARM_UP, (1 - progress) / (1 - WARM_UP))


def plot(path: str, images: np.ndarray, labels: np.ndarray, predicted: np.ndarray) -> None:
    figure = Figure(figsize=(10, 6), layout="constrained")
    for axes, image, label, guess in zip(figure.subplots(4, 8).flat, images, labels, predicted):
        axes.imshow(image[..., 0], cmap="gray_r")
        axes.set_title(CLASSES[guess], color="black" if guess == label else "red")
        axes.set_axis_off()
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--evaluator", help="numpy, opencl, opencl:<device number> or auto")
    parser.add_argument("--data", metavar="DIR", default="/usr/share/datasets/fashion-mnist", help="four IDX files")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=2800)
    parser.add_argument("--plot", metavar="PATH", help="draw some test images with their predicted classes")
    args = parser.parse_args()
    train, _, test = input_data.read_data_sets(args.data, reshape=False, validation_size=0, seed=args.seed)

    tf.set_random_seed(args.seed)
    images, labels = tf.placeholder(tf.float32, [None, 28, 28, 1]), tf.placeholder(tf.int32, [None])
    logits = network(images)
    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
    global_step = tf.train.create_global_step()
    step = tf.train.AdamOptimizer(learning_rate(global_step, args.steps)).minimize(loss, global_step)

    with tf.Session(evaluator=args.evaluator) as session:
        session.run(tf.global_variables_initializer())
        for _ in (bar := trange(args.steps, unit="step")):
            batch_images, batch_labels = train.next_batch(BATCH_SIZE)
            value, _ = session.run([loss, step], {images: batch_images, labels: batch_labels})
            bar.set_postfix_str(f"loss {value:.3f}", refresh=False)
        batches = np.split(test.images, range(500, test.num_examples, 500))
        predicted = np.concatenate([session.run(logits, {images: batch}).argmax(1) for batch in batches])

    if args.plot:
        plot(args.plot, test.images, test.labels, predicted)
    print(f"test accuracy: {np.mean(predicted == test.labels):.4f}")


if __name__ == "__main__":
    main()
