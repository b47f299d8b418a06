"""Reads rows of a table that has been scattered into, without making the new table.

A program gives only the rows of a sparse update, so the table itself is needed by nothing but such reads.
"""

import numpy as np

from ..arithmetic import cast, select
from ..formulas import is_formula
from ..generality import typical
from ..indexing import gather, scatter
from ..labels import labelled
from ..layout import concat, reshape, slice_axis
from ..leaves import full, iota
from ..program import Program
from ..rewriting import rewrite
from ..value import Primitive, Value

LEAST_ELEMENTS = 1 << 16  # a smaller table is copied in no time
ROWS_PER_ROW_READ = 4  # and so is one of which much is read


def forward_scatters(program: Program) -> Program:
    """`program` without the scatters into large inputs of which it only gathers some rows."""
    updated: set[Value] = set()
    for value in program.values:
        if value.primitive is Primitive.SCATTER and not is_formula(value.size) and value.size >= LEAST_ELEMENTS:
            base = value.args[0]
            if base.primitive is Primitive.INPUT or base in updated:
                updated.add(value)
    if not updated:
        return program
    updated -= set(program.outputs)
    for value in reversed(program.values):
        passes_over = value in updated or _reads_few_rows(value)
        updated.difference_update(value.args[1:] if passes_over else value.args)
    reads = [value for value in program.values if value.primitive is Primitive.GATHER and value.args[0] in updated]
    return rewrite(program, definitions={read: _forwarded(read, updated) for read in reads}) if reads else program


def _reads_few_rows(value: Value) -> bool:
    if value.primitive is not Primitive.GATHER or value.attr != 0:
        return False
    table, indices = value.args
    return typical(table.shape[0]) >= ROWS_PER_ROW_READ * typical(indices.size)


def _forwarded(read: Value, updated: set[Value]) -> Value:
    """The old rows, with each scatter done on them alone."""
    table, wanted = read.args
    wanted, scatters = cast(reshape(wanted, [wanted.size]), np.int64), []
    while table in updated:
        scatters.append(table)
        table = table.args[0]
    count, written = wanted.size, [cast(each.args[1], np.int64) for each in scatters]
    labels, bound = labelled(concat([wanted, *written], 0), table.shape[0])
    # Of the places in `wanted` that have one index, the last stands for all. An index that has none gets -1.
    lasts = scatter("set", full([bound], 0, np.int32), slice_axis(labels, 0, 0, count), iota([count], 0, np.int32) + 1)
    places = gather(lasts, labels) - 1
    rows, end = gather(table, wanted), places.size
    for each in reversed(scatters):
        _, indices, updates = each.args
        end -= indices.size
        rows = scatter(each.attr, rows, slice_axis(places, 0, end, indices.size), updates)
    is_inside = (wanted >= 0) & (wanted < table.shape[0])
    return reshape(gather(rows, select(is_inside, slice_axis(places, 0, 0, count), -1)), read.shape)
