"""The checks and assertions in the body of a loop, as those of the whole loop, which reports its first failure."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ... import ir
from .plan import Assertion
from .staging import Check


class Verdicts:
    """`passed` tells whether each test holds in one iteration, and `values` adds what their messages show."""

    def __init__(self, checks: Sequence[Check], assertions: Sequence[Assertion]) -> None:
        self._checks = list(map(_as_scalars, checks))
        self._assertions = [Assertion([ir.reduce("and", holds), *shown], tell) for (holds, *shown), tell in assertions]
        self.passed = [*(check.condition for check in self._checks), *(each.values[0] for each in self._assertions)]
        culprits = [check.culprit for check in self._checks if check.culprit is not None]
        shown = [value for each in self._assertions for value in each.values[1:]]
        self.values = [value for value in dict.fromkeys([*self.passed, *culprits, *shown]) if not _is_text(value)]

    def report(self, stager: Any, in_the_end: Callable[[ir.Value], ir.Value]) -> None:
        """Have the run test what `values` are in the iteration that counts."""
        for check in self._checks:
            culprit = check.culprit and in_the_end(check.culprit)
            stager.checks.append(check._replace(condition=in_the_end(check.condition), culprit=culprit))
        for values, tell in self._assertions:
            stager.observers.append(Assertion([x if _is_text(x) else in_the_end(x) for x in values], tell))

    def report_first_failure(self, stager: Any, stack: Callable[[ir.Value], ir.Value], reverse: bool) -> None:
        """Report on the first iteration in which a test fails, or on any if none does."""
        if self.passed:
            all_passed = functools.reduce(operator.and_, map(stack, self.passed))
            count = all_passed.shape[0]
            places = ir.iota([count], 0, np.int64)
            if reverse:
                first = ir.reduce("max", ir.select(all_passed, 0, places))
            else:
                first = ir.reduce("min", ir.select(all_passed, count - 1, places))
            self.report(stager, lambda value: ir.gather(stack(value), first))


def _as_scalars(check: Check) -> Check:
    """With one flag, and the first culprit. That is computed only after a failure."""
    passed, culprit = ir.reduce("and", check.condition), check.culprit
    if culprit is not None:
        shape, size = check.condition.shape, check.condition.size
        first = ir.arg_reduce("min", ir.cast(ir.reshape(check.condition, [size]), np.int32), 0)
        culprit = ir.gather(ir.reshape(ir.broadcast(culprit, shape), [size]), first)
    return check._replace(condition=passed, culprit=culprit)


def _is_text(value: ir.Value) -> bool:
    """Whether `value` is a fixed part of a message."""
    return value.is_constant and (value.dtype == object or value.size == 0)
