"""Derivatives of `nd` arrays, in MXNet's spelling.

>>> from tensorstream_py import nd
>>> x = nd.array([2.0])
>>> x.attach_grad()
>>> with record():
...     (slope,) = grad(x**3, x, create_graph=True)
>>> slope.backward()
>>> x.grad.asnumpy()
array([12.], dtype=float32)
"""

from ._src.base.namespaces import publish as _publish
from ._src.imperative.autograd import (
    backward as backward,
    grad as grad,
    is_recording as is_recording,
    is_training as is_training,
    mark_variables as mark_variables,
    pause as pause,
    predict_mode as predict_mode,
    record as record,
    train_mode as train_mode,
)

_publish(__name__)
