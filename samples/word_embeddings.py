"""Learn word vectors by predicting nearby words (skip-gram, Mikolov et al. 2013) with noise-contrastive estimation.

By default it reads Python's own help topics. Each step touches only the rows of the words that it samples.
"""

import argparse
import re
from collections import Counter
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
from matplotlib.figure import Figure
from tqdm import trange

import tensorstream_py as tf

VOCABULARY, DIMENSIONS, WINDOW, BATCH_SIZE, NEGATIVES = 1000, 32, 2, 256, 32


def pairs(random: np.random.Generator, codes: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Words, and a column with a neighbour of each."""
    places = random.integers(WINDOW, len(codes) - WINDOW, count)
    offsets = random.choice([-1, 1], count) * random.integers(1, WINDOW + 1, count)
    return codes[places], codes[places + offsets, None]


def plot(path: str, words: list[str], vectors: np.ndarray) -> None:
    centred = vectors - vectors.mean(0)
    points = centred @ np.linalg.svd(centred, full_matrices=False).Vh[:2].T
    figure = Figure(figsize=(10, 10), layout="constrained")
    axes = figure.subplots()
    axes.plot(*points.T, ".")
    for word, point in zip(words, points):
        axes.annotate(word, point)
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--evaluator", help="numpy, opencl, opencl:<device number> or auto")
    parser.add_argument("--text", metavar="FILE", type=Path, help="in UTF-8")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=5000)
    parser.add_argument("--plot", metavar="PATH", help="draw the commonest words along two principal components")
    args = parser.parse_args()
    text = args.text.read_text("utf-8") if args.text else " ".join(topics.values())
    tokens = re.findall(r"[^\W\d_]+", text.lower())
    words = [word for word, _ in Counter(tokens).most_common(VOCABULARY)]  # nce_loss expects them in this order
    if len(words) < 2 * NEGATIVES:
        parser.error(f"the text needs at least {2 * NEGATIVES} different words")
    numbers = {word: number for number, word in enumerate(words)}
    codes = np.array([numbers[token] for token in tokens if token in numbers])
    test_codes, train_codes = np.split(codes, [len(codes) // 10])
    frequencies = (np.bincount(train_codes, minlength=len(words)) + 1) / (len(train_codes) + len(words))
    random = np.random.default_rng(args.seed)

    tf.set_random_seed(args.seed)
    centres, contexts = tf.placeholder(tf.int32, [None]), tf.placeholder(tf.int32, [None, 1])
    embeddings, weights = (tf.get_variable(name, [len(words), DIMENSIONS]) for name in ("embeddings", "weights"))
    biases = tf.Variable(np.log(frequencies), dtype=tf.float32)
    embedded = tf.nn.embedding_lookup(embeddings, centres)
    loss = tf.reduce_sum(tf.nn.nce_loss(weights, biases, contexts, embedded, NEGATIVES, len(words)))
    step = tf.train.AdagradOptimizer(0.1).minimize(loss)
    logits = tf.matmul(embedded, weights, transpose_b=True) + biases
    perplexity = tf.exp(tf.losses.sparse_softmax_cross_entropy(contexts, logits))
    unit = tf.nn.l2_normalize(embeddings, 1)
    nearest = tf.nn.top_k(tf.matmul(tf.gather(unit, centres), unit, transpose_b=True), 6).indices[:, 1:]

    with tf.Session(evaluator=args.evaluator) as session:
        session.run(tf.global_variables_initializer())
        for _ in trange(args.steps, unit="step"):
            session.run(step, dict(zip([centres, contexts], pairs(random, train_codes, BATCH_SIZE))))
        shown = range(0, 2 * NEGATIVES, 6)
        for number, neighbours in zip(shown, session.run(nearest, {centres: shown})):
            print(f"{words[number]}: {', '.join(words[neighbour] for neighbour in neighbours)}")
        if args.plot:
            plot(args.plot, words[:150], session.run(unit)[:150])
        test_centres, test_contexts = pairs(random, test_codes, 5000)
        print(f"held-out perplexity from frequencies alone: {np.exp(-np.log(frequencies[test_contexts]).mean()):.1f}")
        print(f"held-out perplexity: {session.run(perplexity, {centres: test_centres, contexts: test_contexts}):.1f}")


if __name__ == "__main__":
    main()
