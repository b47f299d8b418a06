"""What a session owns besides variables: iterators, queues, readers and tables."""

from .access import Access, ResourceOp, Store, Turns, current_access, has_resource_ops
from .phases import Resources
from .programs import HostProgram, as_array

__all__ = [
    "Access",
    "HostProgram",
    "ResourceOp",
    "Resources",
    "Store",
    "Turns",
    "as_array",
    "current_access",
    "has_resource_ops",
]
