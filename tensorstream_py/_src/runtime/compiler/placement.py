"""`log_device_placement`."""

from collections.abc import Iterable

from ...graph import Operation
from ...graph.nodes import ancestors
from ...graph.reports import visible
from ...graph.subgraphs import predecessors
from ..evaluator import Device


class PlacementLog:
    """Prints where each op runs, the first time that a run asks for it."""

    def __init__(self, device: Device) -> None:
        self._device, self._logged = device, set[Operation]()
        print(f"Device mapping:\n{device.name} -> {device.device_type}, {device.description}")

    def __call__(self, roots: Iterable[Operation]) -> None:
        for op in ancestors(roots, predecessors, self._logged):
            asked = f" (asked for {op.device})" if op.device else ""
            print(visible(f"{op.name}: ({op.type}): {'host' if op.definition.host else self._device.name}{asked}"))
            self._logged.add(op)
