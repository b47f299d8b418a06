"""Horovod's options: those that are honoured, and the refusal of the others."""

import enum
from typing import Any, NoReturn

from .world import ReduceOp


class Compression(enum.Enum):
    """Only `none` is supported."""

    none = enum.auto()
    fp16 = enum.auto()


def check_compression(compression: Any) -> None:
    if compression is not Compression.none:
        raise NotImplementedError(f"{compression} is unsupported; gradients travel whole, as with Compression.none")


def reduce_op(op: Any, average: bool | None = None) -> ReduceOp:
    """What `op`, or its older form `average`, asks for."""
    if op is None:
        return ReduceOp.Average if average is None or average else ReduceOp.Sum
    if average is not None:
        raise ValueError("Give op or its old form average, not both")
    if not isinstance(op, ReduceOp):
        raise TypeError(f"op must be hvd.Average, Sum, Min, Max or Product, but got {op!r}")
    return op


def gradient_op(op: Any) -> ReduceOp:
    if (op := reduce_op(op)) not in (ReduceOp.Average, ReduceOp.Sum):
        raise ValueError(f"Gradients are combined by hvd.Average or hvd.Sum, but got {op.name}")
    return op


def mpi_built() -> bool:
    """True: MPI is the one transport."""
    return True


def mpi_enabled() -> bool:
    """True: MPI is the one transport."""
    return True


def gloo_built() -> bool:
    """False: MPI is the one transport."""
    return False


def gloo_enabled() -> bool:
    """False: MPI is the one transport."""
    return False


def nccl_built() -> bool:
    """False: MPI is the one transport."""
    return False


def cuda_built() -> bool:
    """False: GPUs are reached through OpenCL."""
    return False


def rocm_built() -> bool:
    """False: GPUs are reached through OpenCL."""
    return False


_INSTEAD = {
    "Adasum": "hvd.Average",
    "DistributedGradientTape": "hvd.DistributedOptimizer",
    "alltoall": "hvd.allgather",
    "elastic": "a restart from the last checkpoint",
    "join": "the same number of steps on every rank",
    "reducescatter": "hvd.allreduce",
}


def refuse(name: str) -> NoReturn:
    """Raise the error for a name of Horovod's that is left out."""
    raise AttributeError(f"hvd.{name} is unsupported" + (f"; use {_INSTEAD[name]}" if name in _INSTEAD else ""))
