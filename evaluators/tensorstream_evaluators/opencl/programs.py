"""Built programs, remembered by their source."""

import functools

import pyopencl as cl


def prepare_driver_caches() -> None:
    pass


class Cache:
    def __init__(self, context: cl.Context) -> None:
        self._context = context
        self.build = functools.lru_cache(256)(self._build)

    def _build(self, source: str) -> cl.Program:
        return cl.Program(self._context, source).build(["-w"])
