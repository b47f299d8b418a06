"""The command line: `tensorstream`, or `python -m tensorstream_py`."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from tensorstream_py import __version__

from ..base import errors
from ..runtime import evaluator
from ..runtime.compiler import numerics
from . import optimizers, script
from .checking import check


def main(argv: Sequence[str] | None = None) -> int:
    """Carry out a command, and give the exit status."""
    options = _parser().parse_args(argv)
    return options.command(options)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("tensorstream", description="TensorFlow 1 programs on NumPy or OpenCL.")
    parser.add_argument("--version", action="version", version=f"tensorstream_py {__version__}")
    commands = parser.add_subparsers(required=True)

    devices = commands.add_parser("devices", help="list the devices, and say why any cannot be used")
    devices.set_defaults(command=_devices)

    run = commands.add_parser("run", help="run a script or a notebook, with this library as its `tensorflow`")
    run.add_argument("--evaluator", metavar="NAME", help="numpy, opencl, opencl:<device number> or auto")
    run.add_argument("--check-numerics", action="store_true", help="stop at the first op to make a NaN or an infinity")
    run.add_argument("--optimizer", choices=optimizers.CHOICES, help="in the place of ScipyOptimizerInterface")
    run.add_argument("-m", dest="is_module", action="store_true", help="run a module by its name, as `python -m` does")
    # One list, because argparse would swallow a `--` that follows a positional argument.
    run.add_argument("argv", nargs=argparse.REMAINDER, metavar="script.py ARGS")
    run.set_defaults(command=_run, fail=run.error)

    checker = commands.add_parser("check", help="list the unsupported names in scripts, without running them")
    checker.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="a script, a notebook, or a folder of them"
    )
    checker.set_defaults(command=_check, fail=checker.error)
    return parser


def _devices(options: argparse.Namespace) -> int:
    devices = evaluator.list_devices()
    width = max(len(device.name) for device in devices)
    for device in devices:
        print(f"{device.name:{width}}  {device.device_type}  {device.description}")
        if device.problem:
            print(f"{'':{width}}  unusable: {device.problem}")
    try:
        print(f"\nauto chooses {evaluator.choose('opencl').device.name}.")
    except errors.UnavailableError as error:
        print(f"\nauto chooses numpy. {error}")
    return 0


def _run(options: argparse.Namespace) -> int:
    argv = options.argv[options.argv[:1] == ["--"] :]
    if not argv:
        options.fail("name the script to run")
    try:
        parts = () if options.is_module else script.parts_of(argv[0], Path(argv[0]).read_bytes())
        # Opening an OpenCL device is left to the script, which may want to fork first.
        if options.evaluator and options.evaluator.partition(":")[0] not in ("auto", "opencl"):
            evaluator.choose(options.evaluator)
    except (OSError, ValueError, ImportError, errors.UnavailableError) as error:
        options.fail(str(error))
    if options.evaluator:
        os.environ["TENSORSTREAM_EVALUATOR"] = options.evaluator
    if options.check_numerics:
        numerics.enable_check_numerics()
    if options.optimizer:
        optimizers.replace_scipy_interface(options.optimizer)
    return script.run_module(argv) if options.is_module else script.run(parts, argv)


def _check(options: argparse.Namespace) -> int:
    for path in options.paths:
        if not path.exists():
            options.fail(f"{path} does not exist")
    files = [file for path in options.paths for file in check.scripts_in(path)]
    findings = check.examine(files)
    for finding in findings:
        print(finding)
    print(f"Files checked: {len(files)}. With problems: {len({each.path for each in findings})}.", file=sys.stderr)
    return 1 if findings else 0
