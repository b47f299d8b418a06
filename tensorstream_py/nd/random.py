"""`nd.random`. The numbers are drawn at once, on the host, so every evaluator gets the same."""

from .._src.base.namespaces import publish as _publish
from .._src.imperative.random import (
    normal as normal,
    randint as randint,
    randn as randn,
    seed as seed,
    uniform as uniform,
)

_publish(__name__)
