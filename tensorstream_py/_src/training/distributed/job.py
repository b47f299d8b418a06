"""Joining a job, and seeing to it that a failure ends all of it."""

import atexit
import faulthandler
import os
import sys
import threading
import time
from typing import Any, NoReturn

from ...base import errors, extras
from .sharing import take_share_of_host
from .world import World

# Where MPICH's, Open MPI's and Slurm's launchers say how many ranks they started.
_LAUNCHED_SIZES = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS")
START_TIMEOUT = 120  # seconds

_world: World | None = None


def init(comm: Any = None) -> None:
    """Join the other ranks, or those of the mpi4py communicator `comm`. Call it before making a `Session`."""
    global _world
    if _world is not None:
        return
    world = _wait_for_all_ranks_to_call_init(comm)
    if world.size > 1:
        _abort_on_uncaught_errors(world.rank)
        _shut_down_at_any_exit()
    take_share_of_host(world)
    _world = world


def shutdown() -> None:
    """Wait for the other ranks to finish too. This happens at exit in any case."""
    global _world
    world, _world = _world, None
    if world is not None and world.size > 1 and not sys.modules["mpi4py.MPI"].Is_finalized():
        world.leave()


def is_initialized() -> bool:
    """Whether `init` has been called, and `shutdown` not since."""
    return _world is not None


def current() -> World:
    if _world is None:
        raise ValueError("This process has not joined a job; call hvd.init() first")
    return _world


def rank() -> int:
    """This process's number in the job, from 0 to `size() - 1`."""
    return current().rank


def size() -> int:
    """How many processes the job has."""
    return current().size


def local_rank() -> int:
    """The rank among those on this host."""
    return current().local_rank


def local_size() -> int:
    """How many processes of the job run on this machine."""
    return current().local_size


def _wait_for_all_ranks_to_call_init(comm: Any) -> World:
    """MPICH would wait for ever for a rank that failed before it joined, and holds the GIL meanwhile.

    Only faulthandler's watchdog can end that. Its message is a traceback, which this function's name explains.
    """
    launched = next((int(os.environ[name]) for name in _LAUNCHED_SIZES if name in os.environ), 1)
    if launched == 1:
        return World(_communicator(comm, launched))
    patience = float(os.environ.get("TENSORSTREAM_START_TIMEOUT", START_TIMEOUT))
    faulthandler.dump_traceback_later(patience, exit=True, file=2)
    try:
        return World(_communicator(comm, launched))
    finally:
        faulthandler.cancel_dump_traceback_later()


def _communicator(comm: Any, launched: int) -> Any:
    try:
        mpi = extras.require("mpi4py.MPI", "mpi", "Running on several ranks")
    except (ImportError, RuntimeError):  # mpi4py raises the latter when it finds no MPI library
        if launched > 1 or comm is not None or "PMIX_RANK" in os.environ:
            raise
        return None
    if comm is not None and not isinstance(comm, mpi.Intracomm):
        raise TypeError(f"comm must be an mpi4py communicator, but got {comm!r}")
    if launched > mpi.COMM_WORLD.size == 1:
        library = " ".join(mpi.Get_library_version().splitlines()[0].split())
        reason = f"{launched} ranks were started, but each is alone: the launcher does not fit mpi4py's {library}"
        raise errors.UnavailableError(None, None, f"{reason}. Use the mpiexec of that library.")
    return (mpi.COMM_WORLD if comm is None else comm).Dup()  # so that a script's own messages never meet ours


def _abort_on_uncaught_errors(rank: int) -> None:
    report = sys.excepthook

    def report_and_abort(*error: Any) -> None:
        try:
            report(*error)
            print(f"tensorstream_py: rank {rank} failed, which ends the job.", file=sys.stderr, flush=True)
            sys.stdout.flush()
            time.sleep(0.2)  # a launcher drops the output that it has not forwarded yet
        finally:
            sys.modules["mpi4py.MPI"].COMM_WORLD.Abort(1)

    sys.excepthook = report_and_abort


def _shut_down_at_any_exit() -> None:
    """`os._exit(0)` skips `atexit`. MPICH's launcher would then kill the other ranks, and report success."""
    exit_at_once, process = os._exit, os.getpid()

    def leave_and_exit(status: int) -> NoReturn:
        if status == 0 and os.getpid() == process:  # a forked child is no rank
            if threading.current_thread() is not threading.main_thread():  # which may be in a collective
                exit_at_once(1)
            shutdown()
            if not (mpi := sys.modules["mpi4py.MPI"]).Is_finalized():
                mpi.Finalize()
        exit_at_once(status)

    atexit.register(shutdown)
    os._exit = leave_and_exit
