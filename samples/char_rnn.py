"""Predict text one character at a time with an LSTM, then write some. By default it reads Python's own help topics."""

import argparse
import re
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
from tqdm import trange

import tensorstream_py as tf

BATCH_SIZE, LENGTH, UNITS, TEMPERATURE = 32, 40, 128, 0.6


def excerpts(random: np.random.Generator, codes: np.ndarray, count: int) -> np.ndarray:
    return codes[random.integers(len(codes) - LENGTH, size=[count, 1]) + np.arange(LENGTH + 1)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--evaluator", help="numpy, opencl, opencl:<device number> or auto")
    parser.add_argument("--text", metavar="FILE", type=Path, help="in UTF-8")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=1000)
    args = parser.parse_args()
    text = args.text.read_text("utf-8") if args.text else re.sub(r"[\s*=+|-]+", " ", " ".join(topics.values()))
    if len(text) <= 10 * LENGTH + 10:
        parser.error(f"the text needs more than {10 * LENGTH + 10} characters")
    alphabet, codes = np.unique(list(text), return_inverse=True)
    test_codes, train_codes = np.split(codes, [len(codes) // 10])
    random = np.random.default_rng(args.seed)

    tf.set_random_seed(args.seed)
    inputs, targets = tf.placeholder(tf.int32, [None, None]), tf.placeholder(tf.int32, [None, None])
    cell = tf.nn.rnn_cell.LSTMCell(UNITS)
    first_state = cell.zero_state(tf.shape(inputs)[0], tf.float32)
    embedded = tf.nn.embedding_lookup(tf.get_variable("embedding", [len(alphabet), 32]), inputs)
    outputs, last_state = tf.nn.dynamic_rnn(cell, embedded, initial_state=first_state)
    logits = tf.layers.dense(outputs, len(alphabet))
    bits = tf.losses.sparse_softmax_cross_entropy(targets, logits) / np.log(2)
    gradients, _ = tf.clip_by_global_norm(tf.gradients(bits, tf.trainable_variables()), 5.0)
    step = tf.train.AdamOptimizer(0.01).apply_gradients(zip(gradients, tf.trainable_variables()))
    drawn = tf.multinomial(logits[:, -1] / TEMPERATURE, 1)

    def feed(batch: np.ndarray) -> dict[tf.Tensor, np.ndarray]:
        return {inputs: batch[:, :-1], targets: batch[:, 1:]}

    with tf.Session(evaluator=args.evaluator) as session:
        session.run(tf.global_variables_initializer())
        for _ in (bar := trange(args.steps, unit="step")):
            value, _ = session.run([bits, step], feed(excerpts(random, train_codes, BATCH_SIZE)))
            bar.set_postfix_str(f"{value:.2f} bits", refresh=False)

        code, state = session.run([drawn, last_state], {inputs: [codes[:LENGTH]]})
        for _ in range(300):
            print(alphabet[code.item()], end="")
            code, state = session.run([drawn, last_state], {inputs: code, first_state: state})
        print(f"\nheld-out bits per character: {session.run(bits, feed(excerpts(random, test_codes, 256))):.3f}")


if __name__ == "__main__":
    main()
