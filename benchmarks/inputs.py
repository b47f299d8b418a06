"""Time the `mlp` training step when a shuffled, batched `Dataset` feeds it, against `feed_dict`.

    python benchmarks/inputs.py [--evaluator opencl:1]

`feed_dict` gives the very same batch each time, so it pays nothing for choosing rows. The contenders take turns, and
each figure is the median over the rounds.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import Any

import in_tf1
import numpy as np
import problems

import tensorstream_py as tf

ROWS, ROUNDS, STEPS = 60_000, 15, 200

Step = Callable[[], object]


def trainer(evaluator: str | None, batch_of: Callable[[], tuple[Any, ...]], arrays: list[np.ndarray]) -> Step:
    """An Adam step on the tensors that `batch_of` builds, which are fed `arrays` if there are any."""
    with tf.Graph().as_default():
        batch = batch_of()
        loss = in_tf1.mlp_loss(tf, [tf.Variable(array) for array in problems.mlp_data()[0]], *batch)
        train = tf.train.AdamOptimizer(problems.LEARNING_RATE).minimize(loss)
        session = tf.Session(evaluator=evaluator)
        session.run(tf.global_variables_initializer())
    feed = dict(zip(batch, arrays))
    return lambda: session.run([loss, train], feed)


def contenders(evaluator: str | None) -> dict[str, Step]:
    fed = problems.mlp_data()[1]
    size, images, labels = len(fed[0]), problems.uniform(ROWS, 784), problems.labels(ROWS)
    pixels = (images * 127 + 128).astype(np.uint8)

    def shuffled(rows: np.ndarray) -> Any:
        return tf.data.Dataset.from_tensor_slices((rows, labels)).shuffle(10_000).repeat()

    pipelines = {
        "shuffle, batch": lambda: shuffled(images).batch(size),
        "shuffle, batch, prefetch": lambda: shuffled(images).batch(size).prefetch(2),
        "shuffle, map, batch": lambda: shuffled(pixels).map(lambda x, y: (tf.to_float(x) / 128 - 1, y)).batch(size),
    }
    steps = {
        "feed_dict": trainer(evaluator, lambda: tuple(tf.placeholder(x.dtype, [None, *x.shape[1:]]) for x in fed), fed)
    }
    for name, pipeline in pipelines.items():
        steps[name] = trainer(evaluator, lambda build=pipeline: build().make_one_shot_iterator().get_next(), [])
    return steps


def seconds_per_step(step: Step, count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        step()
    return (time.perf_counter() - start) / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--evaluator", help="numpy, opencl, opencl:<device number> or auto")
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    args = parser.parse_args()
    steps = contenders(args.evaluator)
    for step in steps.values():
        seconds_per_step(step, 20)
    rounds = [{name: seconds_per_step(step, STEPS) for name, step in steps.items()} for _ in range(args.rounds)]
    print(f"{'':<26}{'ms':>8}{'ratio':>8}")
    for name in steps:
        milliseconds = 1000 * statistics.median(times[name] for times in rounds)
        ratio = statistics.median(times[name] / times["feed_dict"] for times in rounds)
        print(f"{name:<26}{milliseconds:8.3f}{ratio:8.2f}")


if __name__ == "__main__":
    main()
