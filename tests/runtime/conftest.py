import pytest

from tensorstream_py._src.runtime.compiler import chains, lowering


@pytest.fixture
def work(monkeypatch):
    """A list that gets an entry for each lowering, and for each program that is given to an evaluator."""
    done, finish, optimize = [], lowering.Lowering.finish, chains.optimize
    monkeypatch.setattr(lowering.Lowering, "finish", lambda self: done.append("lowered") or finish(self))
    monkeypatch.setattr(chains, "optimize", lambda program: done.append("compiled") or optimize(program))
    return done
