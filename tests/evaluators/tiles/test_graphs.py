"""Random graphs give the same values on NumPy, the general schedule and row tiles."""

import pytest
from random_graphs import RandomGraph
from row_programs import assert_same

from tensorstream_evaluators import opencl
from tensorstream_py._src.ir import passes

SIZES = [17, 0, 1, 2, 16, 33]  # a tile has 4, 8 or 16 rows


def plain_results(seed, sizes, monkeypatch):
    """By reverse mode, and with every stream kept apart."""
    with monkeypatch.context() as patch:
        patch.setattr(passes, "PASSES", ())
        return RandomGraph(seed, mode="reverse").results("numpy", sizes)


@pytest.mark.parametrize("seed", [0, 1, 2, 3, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 20))])
def test_numpy_agrees_with_plain_reverse_mode(seed, monkeypatch):
    sizes = [1, 5000]  # whole, and in blocks
    assert_same(RandomGraph(seed).results("numpy", sizes), plain_results(seed, sizes, monkeypatch))


@pytest.mark.opencl
@pytest.mark.parametrize("seed", [2, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (0, 3, 4, 5, 6, 7))])
def test_both_schedules_agree_with_numpy(seed):
    case = RandomGraph(seed)
    expected = case.results("numpy", SIZES)
    for schedule in "tiles", "general":
        evaluator = opencl.create(schedule=schedule)
        assert_same(case.results(evaluator, SIZES), expected)
        assert ("  tiled: 17 rows" in case.explain(evaluator, 17)) == (schedule == "tiles")
