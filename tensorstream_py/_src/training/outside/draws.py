"""A line search needs one function, so what is random in a loss is drawn once for each `minimize`."""

import dataclasses

import numpy as np

from ...graph import Operation, Tensor
from ...graph.nodes import ancestors
from ...graph.subgraphs import with_nested
from ...runtime.resources import ResourceOp
from .problem import Problem


def with_one_draw(problem: Problem) -> Problem:
    """`problem`, fed with the loss's random numbers and with one element of each iterator or queue that it reads."""
    drawn: dict[Tensor, None] = {}

    def parents(op: Operation) -> list[Operation]:
        unfed = [x for x in op.inputs if x not in problem.feeds]
        drawn.update(dict.fromkeys(x for x in unfed if _draws(x.op)))
        return [x.op for x in unfed if x not in drawn]

    ops = ancestors([problem.loss.op], parents)
    if drawn:
        arrays = problem.session.run(list(drawn), problem.feeds, **problem.run_kwargs)
        problem = dataclasses.replace(problem, feeds=problem.feeds | dict(zip(drawn, map(np.asarray, arrays))))
    # What lies in a loop or a branch cannot be fed. It may be harmless, as dropout is while it is switched off.
    if hidden := [op for op in with_nested(ops) if _draws(op)]:
        first, second = (problem.session.run(problem.loss, problem.feeds, **problem.run_kwargs) for _ in range(2))
        if not np.array_equal(first, second, equal_nan=True):
            raise ValueError(
                f"The loss changes from run to run, since {hidden[0].name!r} draws inside a loop or a branch. "
                "Draw outside it, or use tf.train.SOAPOptimizer"
            )
    return problem


def _draws(op: Operation) -> bool:
    return "seed" in op.attrs or (isinstance(op.definition, ResourceOp) and not op.definition.stays_in_plan)
