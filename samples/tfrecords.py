"""Write handwritten digits to TFRecord files, and train on them through `tf.data`. The data come with scikit-learn."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import tensorstream_py as tf

FEATURES = {"pixels": tf.FixedLenFeature([], tf.string), "label": tf.FixedLenFeature([], tf.int64)}


def write(path: Path, images: np.ndarray, labels: np.ndarray) -> None:
    with tf.python_io.TFRecordWriter(path) as writer:
        for image, label in zip(images, labels):
            example = tf.train.Example()
            example.features.feature["pixels"].bytes_list.value.append(image.astype(np.uint8).tobytes())
            example.features.feature["label"].int64_list.value.append(label)
            writer.write(example.SerializeToString())


def parse(records: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Takes a whole batch of records, which is quicker than one at a time."""
    example = tf.parse_example(records, FEATURES)
    pixels = tf.reshape(tf.decode_raw(example["pixels"], tf.uint8), [-1, 64])
    return tf.cast(pixels, tf.float32) / 16, example["label"]


def run_to_the_end(session: tf.Session, initializer: tf.Operation, step: object) -> None:
    session.run(initializer)
    try:
        while True:
            session.run(step)
    except tf.errors.OutOfRangeError:
        pass


def train(folder: Path, args: argparse.Namespace) -> float:
    tf.set_random_seed(args.seed)
    training = tf.data.TFRecordDataset(folder / "train.tfrecord").shuffle(1000).repeat(args.epochs)
    training = training.batch(64).map(parse).prefetch(2)
    testing = tf.data.TFRecordDataset(folder / "test.tfrecord").batch(64).map(parse)
    iterator = tf.data.Iterator.from_structure(training.output_types, training.output_shapes)
    images, labels = iterator.get_next()

    logits = tf.layers.dense(tf.layers.dense(images, 64, tf.nn.relu), 10)
    step = tf.train.AdamOptimizer(0.01).minimize(tf.losses.sparse_softmax_cross_entropy(labels, logits))
    accuracy, count = tf.metrics.accuracy(labels, tf.argmax(logits, 1))

    with tf.Session(evaluator=args.evaluator) as session:
        session.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
        run_to_the_end(session, iterator.make_initializer(training), step)
        run_to_the_end(session, iterator.make_initializer(testing), count)
        return session.run(accuracy)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--evaluator", help="numpy, opencl, opencl:<device number> or auto")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--epochs", type=int, default=15)
    args = parser.parse_args()
    images, digits = load_digits(return_X_y=True)
    train_x, test_x, train_y, test_y = train_test_split(images, digits, stratify=digits, random_state=args.seed)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write(folder / "train.tfrecord", train_x, train_y)
        write(folder / "test.tfrecord", test_x, test_y)
        print(f"test accuracy: {train(folder, args):.4f}")


if __name__ == "__main__":
    main()
