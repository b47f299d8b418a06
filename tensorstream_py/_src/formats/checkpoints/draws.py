"""How far each seeded random op is in its stream. One without a seed stays unpredictable after a restore."""

from collections.abc import Mapping

from ...runtime.session import Session


def recorded(session: Session) -> dict[str, int]:
    return {name: session._streams.draws.get(name, 0) for name in _seeded_ops(session)}


def resume(session: Session, draws: Mapping[str, int]) -> None:
    session._streams.draws.update(draws)  # also for the ops that the script has yet to build
    session._streams.draws.update({name: _count(name, draws) for name in _seeded_ops(session)})


def _seeded_ops(session: Session) -> list[str]:
    return [op.name for op in session.graph.get_operations() if op.attrs.get("seed")]


def _count(name: str, draws: Mapping[str, int]) -> int:
    """Importing puts scopes before a name: the script's own, and those of the branch or loop that the op is in."""
    while name and name not in draws:
        name = name.partition("/")[2]
    return draws.get(name, 0)
