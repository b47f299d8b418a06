"""Horovod's interface, on MPI: `import tensorstream_py.distributed as hvd`. Without `mpiexec` a script is one rank."""

from ._src.base.namespaces import publish as _publish
from ._src.training.distributed import options as _options
from ._src.training.distributed.collectives import (
    allgather as allgather,
    allreduce as allreduce,
    broadcast as broadcast,
    broadcast_global_variables as broadcast_global_variables,
    broadcast_variables as broadcast_variables,
    grouped_allreduce as grouped_allreduce,
)
from ._src.training.distributed.hooks import BroadcastGlobalVariablesHook as BroadcastGlobalVariablesHook
from ._src.training.distributed.job import (
    init as init,
    is_initialized as is_initialized,
    local_rank as local_rank,
    local_size as local_size,
    rank as rank,
    shutdown as shutdown,
    size as size,
)
from ._src.training.distributed.objects import (
    allgather_object as allgather_object,
    broadcast_object as broadcast_object,
)
from ._src.training.distributed.optimizer import DistributedOptimizer as DistributedOptimizer
from ._src.training.distributed.options import (
    Compression as Compression,
    cuda_built as cuda_built,
    gloo_built as gloo_built,
    gloo_enabled as gloo_enabled,
    mpi_built as mpi_built,
    mpi_enabled as mpi_enabled,
    nccl_built as nccl_built,
    rocm_built as rocm_built,
)
from ._src.training.distributed.world import ReduceOp as _ReduceOp

Average = _ReduceOp.Average
Max = _ReduceOp.Max
Min = _ReduceOp.Min
Product = _ReduceOp.Product
Sum = _ReduceOp.Sum

__getattr__ = _options.refuse
_publish(__name__)
