"""Runs a region as a loop over blocks of rows, so that its values stay in cache and need no memory in full."""

import collections
import math
from collections.abc import Container

import numpy as np

from tensorstream_py import ir
from tensorstream_py._src.ir.passes.rows import Region
from tensorstream_py.ir import Primitive, Value

from . import elementwise, reductions
from .lowering import Block, Lowering
from .views import View, plain

ARRAY_BYTES = 64 << 10  # of a block of one value: enough to hide the cost of a call
CACHE_BYTES = 1 << 20  # a block may grow until all its values take this much
LARGEST_BYTES = 32 << 20  # of a block of one value, even if that leaves few rows, unless a weight is larger
LEAST_ROWS, LEAST_PRODUCT_ROWS = 16, 256
_MOST_NARROW_BLOCKS = 8  # more blocks than this are added up in float64
_LANES = 16

_FREE = (Primitive.CONSTANT, Primitive.IOTA, Primitive.BROADCAST, Primitive.RESHAPE, Primitive.TRANSPOSE)


def lower_region(whole: Lowering, region: Region, returned: Container[Value]) -> None:
    """Compute what `region` defines, of which the program gives its caller those in `returned`."""
    rows, wanted = plain(region.rows), _block_size(region)
    is_whole = _is_below(rows, 3 * wanted // 2)
    size = rows if is_whole else ir.derived(_size_for_any_rows if ir.is_formula(rows) else _even_size, rows, wanted)
    innermost = region.axes if _stores_rows_innermost(region, ir.magnitude(rows) if is_whole else wanted) else {}
    layout = "rows innermost" if innermost else "as they come"
    if not is_whole or innermost:
        whole.listing.notes.append(f"{len(region.values)} values on {rows} rows: blocks of {size}, stored {layout}")
    if is_whole:
        whole.innermost = innermost
        whole.lower(ir.ancestors([*_schedule(region), *region.defines], leaves=whole.known))
        whole.innermost = {}
        return

    listing, totals = whole.listing, {}
    for value in region.outputs:
        listing.value = value
        result = whole.result(value)._replace(innermost=None if value in returned else innermost.get(value))
        totals[value] = listing.empty(result.shape, result.dtype, result.order())
    for value, function, terms in region.partials:
        listing.value = value
        is_short = _is_below(rows, _MOST_NARROW_BLOCKS * wanted // len(terms)) and value.dtype != np.float16
        dtype = value.dtype if is_short and function != "mul" else reductions.accumulator(value.dtype)
        totals[value] = listing.empty(whole.result(value).shape, dtype)
        listing.assign(totals[value], ir.identity_of(function, dtype))

    last = ir.derived(_last_size, rows, size)
    listing.note_at_most(last, size)
    end = rows if ir.always_equal(last, size) else rows - last
    for starts in [(0, end, size), (end, rows, last)][: 1 if end is rows else 2]:
        block = Lowering(listing, Block(region.axes, starts[2]))
        block.innermost = innermost
        _loop(whole, block, region, starts, totals)
    for value, total in totals.items():
        listing.value = value
        whole.known[value] = listing.cast(total, value.dtype)


def _is_below(rows: int, limit: int) -> bool:
    """For a formula the limit is the nearest power of two, so that the regions of a program share a few guards."""
    return rows <= (1 << round(math.log2(max(1, limit))) if ir.is_formula(rows) else limit)


def _loop(
    whole: Lowering, block: Lowering, region: Region, starts: tuple[int, int, int], totals: dict[Value, View]
) -> None:
    def cut(value: Value, view: View) -> View:
        axis = region.axes[value]
        shape = (*view.shape[:axis], starts[2], *view.shape[axis + 1 :])
        return view.restrided(shape, view.strides)._replace(row_stride=view.strides[axis])

    listing = whole.listing
    block.known |= {value: whole.view(value) for value in region.shared}
    block.known |= {value: cut(value, whole.view(value)) for value in region.inputs}
    block.conditions = whole.conditions
    predicates = (x for value in [*region.values, *_terms(region)] for x, _ in whole.conditions.get(value, ()))
    block.known |= {x: whole.view(x) for x in predicates if x in whole.known}
    block.lower(_alike_in_all_blocks(region))
    partials = {term: partial for partial in region.partials for term in partial.terms}
    with listing.loop(starts):
        for value in _schedule(region):
            if partial := partials.get(value):
                term, total = block.unrounded(value), totals[partial.value]
                assert isinstance(term, View)
                for _ in range(partial.terms.count(value)):
                    elementwise.apply(listing, partial.function, [total, term], total)
            else:
                block.lower([value])
                if value in totals:
                    listing.assign(cut(value, totals[value]), block.view(value))


def _terms(region: Region) -> list[Value]:
    return [term for partial in region.partials for term in partial.terms]


def _alike_in_all_blocks(region: Region) -> list[Value]:
    differing = set(region.inputs)
    for value in region.values:
        counts_rows = value.primitive is Primitive.IOTA and value.attr == region.axes[value]
        if counts_rows or not differing.isdisjoint(value.args):
            differing.add(value)
    return [value for value in region.values if value not in differing]


def _schedule(region: Region) -> list[Value]:
    """The region's values and terms, a layer of products at a time, with other work just before its first use.

    So what one layer leaves in cache is used there by all that need it, such as the gradient of its weights.
    """
    terms, depth = _terms(region), dict.fromkeys(region.reads, 0)
    for value in [*region.values, *terms]:
        depth[value] = max((depth[arg] for arg in value.args), default=0) + (value.primitive is Primitive.DOT)
    dots = [value for value in region.values if value.primitive is Primitive.DOT]
    reads = set(region.reads)
    ordered = ir.ancestors(sorted([*dots, *terms, *region.outputs], key=depth.__getitem__), leaves=reads)
    return [value for value in ordered if value not in reads]


def _row_bytes(region: Region) -> list[int]:
    """How much of each stored value belongs to one row."""
    streamed = _streamed(region)
    stored = [x for x in region.axes if x.primitive not in _FREE and x not in streamed] or list(region.axes)
    return [int(ir.magnitude(value.size // region.rows)) * value.dtype.itemsize for value in stored]


def _streamed(region: Region) -> set[Value]:
    """The matrices that only one product or one lookup reads. They need no room in the cache."""
    users = list(dict.fromkeys([*region.values, *_terms(region)]))
    uses = collections.Counter(arg for value in users for arg in value.args)
    factors = {arg for value in users if value.primitive is Primitive.DOT for arg in value.args}
    tables = {value.args[0] for value in users if value.primitive is Primitive.GATHER}
    return {x for x in (factors | tables).intersection(region.inputs) if uses[x] == 1 and x.rank == 2}


def _has_products(region: Region) -> bool:
    return any(value.primitive is Primitive.DOT for value in [*region.values, *_terms(region)])


def _block_size(region: Region) -> int:
    row_bytes = _row_bytes(region)
    total = sum(row_bytes)
    typical = sum(size * size for size in row_bytes) // total  # the size of the value that an average byte is in
    is_strided = any(region.axes[value] for value in region.inputs + region.outputs)
    least = LEAST_PRODUCT_ROWS if is_strided or _has_products(region) else LEAST_ROWS
    # Every block reads all the shared values and adds to all the partials, which must not outweigh its own work.
    fixed = [int(ir.magnitude(value.size)) * value.dtype.itemsize for value in [*region.shared, *_terms(region)]]
    least = min(max(least, 2 * sum(fixed) // total), max([LARGEST_BYTES, *fixed]) // max(row_bytes))
    return max(ARRAY_BYTES // typical, CACHE_BYTES // total, least, 1)


def _even_size(rows: int, wanted: int) -> int:
    """About the `wanted` size, for blocks that are all alike."""
    size = math.ceil(rows / max(1, round(rows / wanted)))
    return min(rows, size + -size % _LANES if size > _LANES else size)


def _size_for_any_rows(rows: int, wanted: int) -> int:
    """A block of one row has statements of its own, so this size leaves none, not even at the end."""
    size = max(2, _even_size(rows, wanted))
    while rows % size == 1:
        size += _LANES if size > _LANES else 1
    return size


def _last_size(rows: int, size: int) -> int:
    return rows % size or size


def _stores_rows_innermost(region: Region, size: int) -> bool:
    """Whether long runs along the rows repay transposing the region's inputs and outputs."""
    if size < _LANES:
        return False
    if any(value.primitive in (Primitive.WINDOWS, Primitive.OVERLAP_ADD) for value in region.values):
        return True
    wide = [value for value in region.values if not ir.always_equal(value.size, region.rows)]
    if all(value.primitive is Primitive.MAP or value.is_uniform for value in wide):
        return False
    run = max(ir.magnitude(value.shape[-1]) for value in wide)
    return run < _LANES or (run < size and any(value.primitive is Primitive.DOT for value in wide))
