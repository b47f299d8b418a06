"""Whole models, one to a file. Each has `data()`, which gives the initial weights and the fed arrays, and versions:

    in_tf1(tf, variables, *placeholders)    gives the fetches of a step; the first is the figure to compare
    in_jax(params, *arrays)                 gives a function that takes a step and returns that figure
    in_jax_forward, in_torch                likewise
    in_torch_compiled                       likewise, under torch.compile

A peer has a version wherever it could be the fastest. `WITHOUT` names contenders that a model leaves out all the same.
"""

import importlib

from problems import Step

from . import steps

NAMES = [
    *("resnet", "mobilenet", "transformer", "decode", "lstm", "embedding"),
    *("ode", "graph_net", "maml", "wide_pde", "laplace_100", "deeponet"),
    *("lengths", "masked_pde", "stochastic_depth", "text_cnn"),
]
SCIENCE = ["fermions", "residual_jacobian", "neural_operator", "gaussian_process"]
OTHERS = ["tagger", "seq2seq", "unet", "dcgan", "recommender", "unrolled_solver", "time_steps", "any_image", "few_rows"]
MODELS = {name: importlib.import_module(f".{name}", __name__) for name in NAMES + SCIENCE + OTHERS}
VERSIONS = dict.fromkeys(["opencl", "numpy", "tf", "tf-xla"], "in_tf1") | {
    "jax-reverse": "in_jax",
    "jax-forward": "in_jax_forward",
    "torch": "in_torch",
    "torch-compile": "in_torch_compiled",
}


def offers(name: str, contender: str) -> bool:
    model = MODELS[name]
    return hasattr(model, VERSIONS.get(contender, "")) and contender not in getattr(model, "WITHOUT", ())


def make_step(name: str, contender: str) -> Step:
    """Return a function that takes one step and returns the figure to compare, usually the loss before the step."""
    model, version = MODELS[name], VERSIONS[contender]
    params, arrays = model.data()
    if version != "in_tf1":
        return getattr(model, version)(params, *arrays)
    if contender.startswith("tf"):
        return steps.tf1_step(importlib.import_module("tensorflow.compat.v1"), model.in_tf1, params, arrays)
    return steps.tf1_step(importlib.import_module("tensorstream_py"), model.in_tf1, params, arrays, evaluator=contender)
