"""The samples with determinants, Fourier transforms and many dimensions: each runs briefly, and nears its answer."""

import pytest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("name", "options", "tolerance"),
    [
        ("fermions", "--walkers 200 --steps 100", 0.01),  # the untrained wave function is 15% too high
        ("neural_operator", "--steps 150", 0.15),
        ("poisson_100", "--points 50 --steps 300", 0.3),
    ],
)
def test_nears_the_exact_answer(run, tmp_path, name, options, tolerance):
    lines = run(f"{name}.py", f"--evaluator numpy {options}")
    assert float(lines[-1].split()[-1]) < tolerance
    assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")
