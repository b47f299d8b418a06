"""The ops, one file a family. Each keeps a public function, its type rule and its lowering together."""

from . import operators as operators  # gives Tensor its operators
