"""A model of the gem as a meta graph, which is then imported like any other."""

from collections.abc import Sequence
from typing import Any

from ...graph import Graph, Operation, Tensor, building
from ...ops.core.basics import identity, placeholder
from ...ops.math.elementwise import cast
from ...ops.state.variables import Variable
from .. import disk, protos
from ..graphs import meta, wiring
from ..graphs.reading.stand_ins import stand_in
from ..graphs.wiring import Port
from .files import Record, records

_UPDATES = ("assign", "assign_add", "assign_sub")  # which name their variable in an attribute


def meta_graph(path: str) -> Any:
    """Each op keeps its name, and a variable has the one under which it is saved."""
    with Graph().as_default() as graph:
        try:
            _build(graph, records(path))
        except (ValueError, TypeError, LookupError) as error:
            raise disk.damaged(path, error) from None
        return meta.export_meta_graph(graph=graph)


def _build(graph: Graph, listed: Sequence[Record]) -> None:
    by_name: dict[str, Record] = wiring.by_name(listed)
    variables = {each.attrs["var_name"]: each.name for each in listed if each.op == "variable_v2"}
    starts = _initial_values(listed)
    for record in listed:
        record.inputs = [name if name in by_name else variables.get(name, name) for name in record.inputs]
        if record.op in _UPDATES:
            record.inputs.insert(0, variables[record.attrs["var_name"]])
        elif record.op == "variable_v2" and record.attrs["var_name"] in starts:
            record.inputs = [starts[record.attrs["var_name"]]]
    for name in [*variables, *by_name]:
        building.reserve_name(graph, name)

    built: dict[str, Any] = {}
    for name in wiring.forward_edges(by_name, {each.name: [Port(x, 0) for x in each.inputs] for each in listed}):
        record, first_new = by_name[name], graph.version
        inputs = [built[each] for each in record.inputs]
        if record.op == "variable_v2":
            built[name] = _variable(record, *inputs)
            if name != record.attrs["var_name"]:
                identity(built[name], f"{name}/")
            continue
        with building.scoped(graph, name=f"{name}/"):
            result = _converted(record, inputs)
            op = wiring.one_op([result] if isinstance(result, Tensor) else result, first_new)
        building.rename(op, name)
        built[name] = op.outputs[0] if isinstance(result, Tensor) else result


def _initial_values(listed: Sequence[Record]) -> dict[str, str]:
    """For each variable, what is first assigned to it, if that does not need the variable."""
    needs: dict[str, set[str]] = {}
    starts: dict[str, str] = {}
    for record in listed:
        needs[record.name] = set().union(*(needs.get(name, ()) for name in record.inputs))
        if record.op == "variable_v2":
            needs[record.name].add(record.attrs["var_name"])
        elif record.op == "assign" and record.attrs["var_name"] not in needs[record.name]:
            starts.setdefault(record.attrs["var_name"], record.inputs[0])
    return starts


def _variable(record: Record, initial: Tensor | None = None) -> Variable:
    if initial is None:  # it can only be restored
        initial = placeholder(record.dtype, record.attrs.get("shape"))
    name = record.attrs["var_name"]
    return Variable(cast(initial, record.dtype), name=f"{name}/", validate_shape=initial.type.is_static)


def _converted(record: Record, inputs: list[Any]) -> Tensor | Sequence[Tensor] | Operation:
    from .ops import convert  # large, and most scripts import no model

    try:
        return convert(record, inputs)
    except Exception as error:  # an op that nothing needs must not stop the rest
        node = protos.NodeDef(op=f"TensorStream_{record.op}", attr={"T": {"type": record.dtype.as_datatype_enum}})
        tensors = [x for x in inputs if isinstance(x, Tensor)]
        return stand_in(node, tensors, [record.dtype], f"cannot run here: {error}").outputs[0]
