import faulthandler

import pytest

import tensorstream_py as tf


@pytest.fixture(autouse=True)
def never_hangs():
    faulthandler.dump_traceback_later(120, exit=True)
    yield
    faulthandler.cancel_dump_traceback_later()


@pytest.fixture
def session():
    with tf.Session(evaluator="numpy") as session:
        yield session


@pytest.fixture
def items(session):
    """What each run gives for a dataset: its element, or its error."""

    def items(dataset):
        element, found = dataset.make_one_shot_iterator().get_next(), []
        for _ in range(2000):
            try:
                found.append(session.run(element))
            except tf.errors.OutOfRangeError:
                return found
            except tf.errors.OpError as error:
                found.append(error)
        raise AssertionError(f"There is no end, after {found[-1]}")

    return items
