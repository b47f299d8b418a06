"""The passes that a program goes through, in order. Each gives a program with the same inputs and the same meaning.

The constructors of values have already simplified and folded constants while the graph was lowered. Then:

    For          Pass                    What it does
    complex      complex_pairs.in_pairs  Leaves only real values; it changes the types of inputs and outputs too
    loops        fusing.fuse_loops       Makes one loop of those that go through the same values
                 hoisting.hoist          Moves work out of loops, as batches; then the program is cut at each loop
    all          forwarding              Reads rows after a scatter without making the new table
                 row_subsets             Turns a slice or a gather of a few columns' rows into a mask
                 selections              Drops the masks that a later one makes needless
                 streams.merge_streams   Sends fewer derivatives through each weight
    NumPy        packing.pack            Joins the updates of many small variables
                 rows.partition          Finds the regions that can run on a block of rows at a time
    OpenCL       grids.flatten_grids     Turns [batch, points, features] into rows
                 rows.partition          Finds the regions that can run as row tiles
                 rewrites.simpler        Expresses a value by other primitives, as the general schedule reaches it

Both also ask `conditions.conditions` which values they can skip, on the side of a select that is not taken.

`optimize` runs the passes that are for all evaluators. An evaluator runs its own, since they depend on the device.
"""

from collections.abc import Callable

from ..program import Program
from ..resizing import without_new_size_inputs
from .forwarding import forward_scatters
from .row_subsets import mask_row_subsets
from .selections import drop_needless_selections
from .streams import merge_streams

PASSES: tuple[Callable[[Program], Program], ...] = (
    forward_scatters,
    mask_row_subsets,
    drop_needless_selections,
    merge_streams,
)


def optimize(program: Program) -> Program:
    """The program that an evaluator is given to compile, in place of the one that lowering made."""
    for apply_pass in PASSES:
        program = apply_pass(program)
    return without_new_size_inputs(program)
