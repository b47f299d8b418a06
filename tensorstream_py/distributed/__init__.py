"""Horovod's interface, on MPI: `import tensorstream_py.distributed as hvd`. Without `mpiexec` a script is one rank."""

from typing import NoReturn

from .collectives import (
    allgather,
    allreduce,
    broadcast,
    broadcast_global_variables,
    broadcast_variables,
    grouped_allreduce,
)
from .hooks import BroadcastGlobalVariablesHook
from .job import init, is_initialized, local_rank, local_size, rank, shutdown, size
from .objects import allgather_object, broadcast_object
from .optimizer import DistributedOptimizer
from .options import Compression, cuda_built, gloo_built, gloo_enabled, mpi_built, mpi_enabled, nccl_built, rocm_built
from .world import ReduceOp

__all__ = [
    "cuda_built",
    "gloo_built",
    "gloo_enabled",
    "mpi_built",
    "mpi_enabled",
    "nccl_built",
    "rocm_built",
    "Average",
    "BroadcastGlobalVariablesHook",
    "Compression",
    "DistributedOptimizer",
    "Max",
    "Min",
    "Product",
    "Sum",
    "allgather",
    "allgather_object",
    "allreduce",
    "broadcast",
    "broadcast_global_variables",
    "broadcast_object",
    "broadcast_variables",
    "grouped_allreduce",
    "init",
    "is_initialized",
    "local_rank",
    "local_size",
    "rank",
    "shutdown",
    "size",
]

Average, Sum, Min, Max, Product = ReduceOp.Average, ReduceOp.Sum, ReduceOp.Min, ReduceOp.Max, ReduceOp.Product

_INSTEAD = {
    "Adasum": "hvd.Average",
    "DistributedGradientTape": "hvd.DistributedOptimizer",
    "alltoall": "hvd.allgather",
    "elastic": "a restart from the last checkpoint",
    "join": "the same number of steps on every rank",
    "reducescatter": "hvd.allreduce",
}


def __getattr__(name: str) -> NoReturn:
    raise AttributeError(f"hvd.{name} is unsupported" + (f"; use {_INSTEAD[name]}" if name in _INSTEAD else ""))
