"""The primitives that every graph is lowered to, and all that an evaluator has to implement.

Values are made only by the functions here, which simplify as they build. An evaluator may rely on this:
no primitive takes or gives an empty array, the arguments of a `MAP` all have its shape, and no primitive fails.
docs/evaluators.md has the whole contract, and an example.
"""

from ._src.base.namespaces import publish as _publish
from ._src.ir import (
    FUNCTIONS as FUNCTIONS,
    Contraction as Contraction,
    Literal as Literal,
    Primitive as Primitive,
    Program as Program,
    Shape as Shape,
    Sizes as Sizes,
    Value as Value,
    Varying as Varying,
    Window as Window,
    absent as absent,
    always_divides as always_divides,
    always_equal as always_equal,
    always_less as always_less,
    ancestors as ancestors,
    apply as apply,
    arg_reduce as arg_reduce,
    argsort as argsort,
    broadcast as broadcast,
    calculator as calculator,
    cast as cast,
    compute as compute,
    concat as concat,
    constant as constant,
    derived as derived,
    dot as dot,
    expand as expand,
    fill_blanks as fill_blanks,
    full as full,
    gather as gather,
    identity_of as identity_of,
    input_ as input_,
    interpret as interpret,
    iota as iota,
    is_formula as is_formula,
    magnitude as magnitude,
    merge_streams as merge_streams,
    overlap_add as overlap_add,
    pad as pad,
    reduce as reduce,
    reshape as reshape,
    rewrite as rewrite,
    same_shape as same_shape,
    scan as scan,
    scatter as scatter,
    select as select,
    slice_ as slice_,
    slice_axis as slice_axis,
    substitute as substitute,
    transpose as transpose,
    typical as typical,
    windows as windows,
)

_publish(__name__)
