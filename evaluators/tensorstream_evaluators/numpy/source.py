"""Writes a listing as one Python function. Only numbers and names made here go into its text."""

import re
from collections.abc import Callable, Sequence
from types import CodeType
from typing import Any

import numpy as np

from tensorstream_py import ir

from . import memory
from .listing import Listing, Statement
from .views import Buffer, Scalar, View

# An array in the arena or in a constant: its shape, dtype, the name of what it lies in, its offset and strides.
_Place = tuple[tuple[int, ...], np.dtype[Any], str, int, tuple[int, ...]]


class Source:
    """With `timed`, the function adds the time of statement i to `seconds[i]`, by the `clock` that it is bound to."""

    def __init__(
        self, listing: Listing, plan: memory.MemoryPlan, inputs: Sequence[Buffer], result: Statement, timed: bool
    ) -> None:
        self._plan = plan
        self._variables = {buffer: f"x{number}" for number, buffer in enumerate(inputs)}
        self._places: dict[_Place, str] = {}
        self._names: dict[Any, str] = {}
        self._scope: dict[str, Any] = {"ndarray": np.ndarray}
        self._lines = [f"def run({', '.join(self._variables.values())}):"]
        self._indent = 1

        loops = {loop.statements.start: loop for loop in listing.loops}
        ends = {loop.statements[-1] for loop in listing.loops}
        for index, statement in enumerate(listing.statements):
            if index in loops:
                self._allocate(memory.before(index))
                self._write(f"for start in range{loops[index].starts}:")
                self._indent += 1
            self._allocate(memory.at(index))
            line = self._format(statement)
            if timed:
                line = f"began = clock(); {line}; seconds[{index}] += clock() - began"
            self._write(f"if {statement.condition}: {line}" if statement.condition else line)
            self._release(memory.at(index))
            if index in ends:
                self._indent -= 1
                self._release(memory.after(index))
        self._write(self._format(result))
        self.text = "\n".join(self._lines)
        # Each formula is a global name, as is each view. Those views that depend on one are made for each set of sizes.
        formulas: dict[int, str] = {}
        fixed, varying = list[str](), list[str]()
        for (shape, dtype, base, offset, strides), name in self._places.items():
            line = f"{name} = ndarray({shape}, {self._object(dtype)}, {base}, {offset}, {strides})"
            (varying if any(map(ir.is_formula, (*shape, offset, *strides))) else fixed).append(line)

        def compiled(lines: list[str]) -> CodeType:
            text = ir.fill_blanks("\n".join(lines), lambda formula: formulas.setdefault(formula, f"n{len(formulas)}"))
            return compile(text, "<tensorstream_py program>", "exec")

        self._fixed_code, self._varying_code = compiled(fixed), compiled([*varying, self.text])
        self._size_names, self._calculate = list(formulas.values()), ir.calculator(formulas)
        del self._plan, self._variables, self._names, self._lines

    def scope(self, arena: np.ndarray, **names: Any) -> dict[str, Any]:
        """The global names that are the same for all sizes, with the scratch arrays in `arena`."""
        scope = {**self._scope, **names, "arena": arena}
        exec(self._fixed_code, scope)
        return scope

    def bind(self, scope: dict[str, Any], sizes: Sequence[int]) -> Callable[..., Any]:
        """The function for a run of `sizes`."""
        scope = scope.copy()
        scope.update(zip(self._size_names, self._calculate(sizes)))
        exec(self._varying_code, scope)
        return scope.pop("run")

    def legend(self) -> list[str]:
        """What the function's global names stand for."""
        lines = [
            f"{name}: {dtype}{list(shape)} at {offset} of {base}, strides {list(strides)}"
            for (shape, dtype, base, offset, strides), name in self._places.items()
        ]
        for name, item in self._scope.items():
            if re.fullmatch(r"c\d+", name):
                lines.append(f"{name}: {f'{item.dtype}{list(item.shape)}' if np.size(item) > 8 else item}")
        return lines

    def _write(self, line: str) -> None:
        self._lines.append("    " * self._indent + line)

    def _allocate(self, step: int) -> None:
        for buffer in self._plan.allocations.get(step, ()):
            name = self._variables[buffer] = f"y{len(self._variables)}"
            self._write(f"{name} = ndarray({buffer.whole.shape}, {self._object(buffer.whole.dtype)})")

    def _release(self, step: int) -> None:
        for buffer in self._plan.releases.get(step, ()):
            self._write(f"del {self._variables[buffer]}")

    def _format(self, statement: Statement) -> str:
        return statement.template.format(*map(self._operand, statement.operands))

    def _operand(self, operand: Any) -> str:
        if isinstance(operand, View):
            return self._view(operand)
        if isinstance(operand, Scalar):
            return operand.name
        return repr(operand) if isinstance(operand, (int, tuple)) else self._object(operand)

    def _object(self, item: Any) -> str:
        if isinstance(item, (np.ndarray, np.generic)):
            name = f"c{len(self._scope)}"
        elif item in self._names:
            return self._names[item]
        else:
            name = self._names[item] = item.name if isinstance(item, np.dtype) else item.__name__
        self._scope[name] = item
        return name

    def _view(self, view: View) -> str:
        """A view that is the same in every run is made once, and named. Others are made where they are used."""
        buffer, offset = view.buffer, view.offset
        if (address := self._plan.addresses.get(buffer)) is not None:
            base, offset = "arena", address + offset
        elif buffer.contents is not None:
            base = self._names.get(buffer) or self._names.setdefault(buffer, self._object(buffer.contents))
        else:
            owner = self._plan.owners.get(buffer, buffer)
            base, plain = self._variables[owner], view._replace(buffer=owner)
            if plain.is_same(owner.whole):
                return base
            if plain.is_same(owner.whole.transposed(owner.whole.axes[::-1])):
                return f"{base}.T"
        if not view.row_stride and (address is not None or buffer.contents is not None):
            return self._places.setdefault(
                (view.shape, view.dtype, base, offset, view.strides), f"a{len(self._places)}"
            )
        position = f"{offset} + start * {view.row_stride}" if view.row_stride else offset
        return f"ndarray({view.shape}, {self._object(view.dtype)}, {base}, {position}, {view.strides})"
