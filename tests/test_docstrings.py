"""`help` says something useful about every public function, class and method, and calls it by its own name."""

import functools
import inspect

import tensorstream_py as tf
from tensorstream_py import distributed, examples
from tensorstream_py._src.base.namespaces import namespaces


def public_callables():
    """Each callable with all its public paths. The classes that are loaded from an extra are not in `__all__`."""
    paths = {}
    for package in (tf, distributed, examples):
        for prefix, module in namespaces(package, f"{package.__name__}."):
            for name in module.__all__:
                member = getattr(module, name)
                if inspect.isroutine(member) or inspect.isclass(member) or isinstance(member, functools.partial):
                    paths.setdefault(member, []).append(prefix + name)
    return paths


CALLABLES = public_callables()
CLASSES = {member: paths for member, paths in CALLABLES.items() if inspect.isclass(member)}
FUNCTIONS = {member: paths for member, paths in CALLABLES.items() if member not in CLASSES}


def test_the_search_reaches_every_kind_of_namespace():
    assert {tf.zeros, tf.nd.sin, tf.nn.rnn_cell.GRUCell, tf.contrib.layers.linear, distributed.rank} <= set(CALLABLES)


def test_every_callable_has_a_docstring():
    def is_documented(member):
        return member.__doc__ and not member.__doc__.startswith(f"{member.__name__}(")  # a dataclass makes that up

    assert [paths[0] for member, paths in CALLABLES.items() if not is_documented(member)] == []


def test_every_function_has_one_of_its_public_names():
    def is_well_named(function, paths):
        names = {path.rpartition(".")[2] for path in paths}
        return (
            hasattr(function, "__name__") and function.__name__ in names and function.__qualname__ == function.__name__
        )

    assert [paths[0] for function, paths in FUNCTIONS.items() if not is_well_named(function, paths)] == []


def test_every_class_has_the_name_that_its_module_knows_it_by():
    assert [cls for cls in CLASSES if getattr(inspect.getmodule(cls), cls.__qualname__, None) is not cls] == []


def test_every_method_has_a_docstring_or_inherits_one():
    undocumented = [
        f"{paths[0]}.{name}"
        for cls, paths in CLASSES.items()
        for name, method in inspect.getmembers(cls, inspect.isfunction)
        if not name.startswith("_") and method.__module__.startswith(tf.__name__) and not inspect.getdoc(method)
    ]
    assert undocumented == []
