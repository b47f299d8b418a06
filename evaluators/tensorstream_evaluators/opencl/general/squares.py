"""Transposing a square of elements in vector registers."""

from .. import scalars


def load_transposed(
    pointer: str,
    stride: str,
    count: str,
    out: str,
    step: int,
    dtype: scalars.DType,
    side: int,
    helpers: scalars.Helpers,
) -> str:
    """A statement that sets lane j of the private vector `out[i * step]` to `pointer[j * stride + i]`.

    The lanes from `count` on repeat the last one before it.
    """
    name, vector = f"transpose_{dtype.name}_{side}", scalars.register_type(dtype, side)
    loads = [scalars.load("in", f"LESSER({n}, count - 1) * stride", dtype, side, helpers) for n in range(side)]
    lines, rounds = [f"{vector} v0_{n} = {load};" for n, load in enumerate(loads)], side.bit_length() - 1
    for old in range(rounds):  # dealing all the elements into even and odd rotates their indices by a bit
        halves = [f"v{old}_{n}.{half}, v{old}_{n + 1}.{half}" for half in ("even", "odd") for n in range(0, side, 2)]
        lines += [f"{vector} v{old + 1}_{n} = ({vector})({pair});" for n, pair in enumerate(halves)]
    lines += [f"out[{n} * step] = v{rounds}_{n};" for n in range(side)]
    parameters = f"global const {scalars.stored_type(dtype)} *in, long stride, long count, {vector} *out, long step"
    helpers[name] = "\n  ".join([f"APART void {name}({parameters}) {{", *lines]) + "\n}"
    return f"{name}({pointer}, {stride}, {count}, {out}, {step});"
