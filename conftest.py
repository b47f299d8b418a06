"""What the tests and the docstrings' examples share."""

import pytest

import tensorstream_py as tf


@pytest.fixture(autouse=True)
def fresh_default_graph():
    tf.reset_default_graph()
