"""Classify the nodes of a graph from a few labelled ones, with a graph convolutional network (Kipf and Welling 2017).

The graph is drawn at random: nodes mostly link to others of their class, and have noisy features. Its matrix is a
`SparseTensor`, so a step costs in proportion to the edges. The same network is first trained without them.
"""

import argparse

import numpy as np

import tensorstream_py as tf

CLASSES, FEATURES, HIDDEN, LINKS, LABELLED = 4, 16, 16, 4, 80


def drawn_edges(random: np.random.Generator, classes: np.ndarray) -> np.ndarray:
    """Pairs of nodes. Of the links that each node makes, four in five stay inside its class."""
    sources = np.repeat(np.arange(len(classes)), LINKS)
    targets = random.integers(len(classes), size=len(sources))
    for label in range(CLASSES):
        stays = (classes[sources] == label) & (random.random(len(sources)) < 0.8)
        targets[stays] = random.choice(np.flatnonzero(classes == label), stays.sum())
    return np.stack([sources, targets], 1)


def matrix_of(edges: np.ndarray, nodes: int) -> tf.SparseTensorValue:
    """A one for each edge in both directions, and from each node to itself."""
    loops = np.stack([np.arange(nodes)] * 2, 1)
    indices = np.unique(np.concatenate([edges, edges[:, ::-1], loops]), axis=0)
    return tf.SparseTensorValue(indices, np.ones(len(indices)), [nodes, nodes])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--evaluator", help="numpy, opencl, opencl:<device number> or auto")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--nodes", type=int, default=20_000)
    parser.add_argument("--steps", type=int, default=100)
    args = parser.parse_args()
    if args.nodes <= LABELLED:
        parser.error(f"--nodes must exceed the {LABELLED} that are labelled")
    random = np.random.default_rng(args.seed)
    classes = np.arange(args.nodes) % CLASSES
    features = random.normal(0, 0.35, (CLASSES, FEATURES))[classes] + random.normal(size=(args.nodes, FEATURES))

    tf.set_random_seed(args.seed)
    links = tf.sparse.placeholder(tf.float32, [args.nodes, args.nodes])
    scale = tf.rsqrt(tf.sparse.reduce_sum(links, 1))
    averaging = links * scale * scale[:, None]

    def convolved(inputs: tf.Tensor, units: int) -> tf.Tensor:
        return tf.sparse.sparse_dense_matmul(averaging, tf.layers.dense(inputs, units, use_bias=False))

    logits = convolved(tf.nn.relu(convolved(tf.constant(features, tf.float32), HIDDEN)), CLASSES)
    loss = tf.losses.sparse_softmax_cross_entropy(classes[:LABELLED], logits[:LABELLED])
    step = tf.train.AdamOptimizer(0.02).minimize(loss)
    is_right = tf.equal(tf.argmax(logits[LABELLED:], 1), classes[LABELLED:])
    accuracy = tf.reduce_mean(tf.cast(is_right, tf.float32))
    initializer = tf.global_variables_initializer()

    with tf.Session(evaluator=args.evaluator) as session:
        for name, edges in [("without", np.zeros([0, 2], int)), ("with", drawn_edges(random, classes))]:
            feed = {links: matrix_of(edges, args.nodes)}
            session.run(initializer)
            for _ in range(args.steps):
                session.run(step, feed)
            print(f"Accuracy on the unlabelled nodes, {name} the edges: {session.run(accuracy, feed):.3f}")


if __name__ == "__main__":
    main()
