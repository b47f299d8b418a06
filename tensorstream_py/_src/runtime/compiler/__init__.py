"""From fetches and feeds to programs: pruning, ordering effects, lowering, and cutting into stages."""

from .frame import Frame, RandomStreams
from .lowering import trace
from .plan import Plan, Request

__all__ = ["Frame", "Plan", "RandomStreams", "Request", "trace"]
