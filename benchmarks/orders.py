"""The cost of a training step on the nth derivative of a tanh network (1, 32, 32, 32, 1) at 2,000 points.

    python benchmarks/orders.py --peers /path/to/python --chart orders.png

A peer drops out after the first order whose first step exceeds `--patience`.
"""

import argparse
import sys

import charts
import compare
import in_tf1
import problems

import tensorstream_py as tf


def graph_size(name: str) -> int:
    with tf.Graph().as_default() as graph:
        in_tf1.make_step(tf, name, evaluator="numpy")
        return len(graph.get_operations())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    everyone = [*compare.OURS, "tf", "jax-forward", "jax-jet"]
    parser.add_argument("--with", dest="contenders", nargs="+", choices=compare.OURS + compare.PEERS, default=everyone)
    parser.add_argument("--peers", default=sys.executable, help="a Python that has tensorflow-cpu and jax")
    parser.add_argument("--patience", type=float, default=10, metavar="SECONDS")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--chart", metavar="PATH")
    options = parser.parse_args()

    tables, running = {}, options.contenders
    for order, name in problems.ORDERS.items():
        tables[order] = table = compare.measure(name, running, options.peers, options.rounds)
        compare.report(name, table)
        patient = [each for each in running if table[each].get("first_s", float("inf")) < options.patience]
        running = [each for each in running if each in compare.OURS or each in patient]

    low, high = (graph_size(problems.ORDERS[order]) for order in (6, 12))
    print(f"Order 12 over order 6: graph size {high / low:.1f}x ({high} and {low} ops)")
    for ours in filter(running.__contains__, compare.OURS):
        build, step = (tables[12][ours][figure] / tables[6][ours][figure] for figure in ("first_s", "step_ms"))
        print(f"  {ours}: build time {build:.1f}x, step time {step:.1f}x")
    if options.chart:
        charts.cost_by_order(tables, options.chart)


if __name__ == "__main__":
    main()
