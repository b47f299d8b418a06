"""What the tests and the docstrings' examples share."""

import gc

import pytest

import tensorstream_py as tf


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk through thousands of cases, a tenth of the suite's time


@pytest.fixture(autouse=True)
def fresh_default_graph():
    tf.reset_default_graph()
