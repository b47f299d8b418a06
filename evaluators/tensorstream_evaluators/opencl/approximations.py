"""Elementary functions that are written out, because the driver's are slow."""


def define(function: str, kind: str, helpers: dict[str, str]) -> str:
    """The name of the C function that computes `function` on the type `kind`, such as "float16"."""
    return function
