"""Keras' data sets, from the folder in which it keeps them, and its helpers for labels. Nothing is ever downloaded."""

import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from ...base.naming import named
from ...data.mnist import read_idx_files
from ...formats import disk

Split = tuple[np.ndarray, np.ndarray]


def _folder() -> Path:
    return Path(os.environ.get("KERAS_HOME", "~/.keras"), "datasets").expanduser()


def _mnist(path: str = "mnist.npz") -> tuple[Split, Split]:
    """The images and labels for training, and those for testing, from `path` within `~/.keras/datasets`."""
    if not (file := _folder() / path).is_file():
        raise FileNotFoundError(f"Nothing is downloaded. Put Keras' mnist.npz at {file}")
    try:
        with np.load(file) as arrays:
            return (arrays["x_train"], arrays["y_train"]), (arrays["x_test"], arrays["y_test"])
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise disk.damaged(file, error) from None


def _fashion_mnist() -> tuple[Split, Split]:
    """The images and labels for training, and those for testing, from `~/.keras/datasets/fashion-mnist`."""
    images, labels, test_images, test_labels = read_idx_files(_folder() / "fashion-mnist")
    return (images, labels), (test_images, test_labels)


load_mnist = named(_mnist, "load_data", _mnist.__doc__ or "")
load_fashion_mnist = named(_fashion_mnist, "load_data", _fashion_mnist.__doc__ or "")


def to_categorical(y: Any, num_classes: int | None = None, dtype: Any = "float32") -> np.ndarray:
    """A one-hot row for each label. A column of labels counts as a vector.

    >>> to_categorical([[2], [0]]).tolist()
    [[0.0, 0.0, 1.0], [1.0, 0.0, 0.0]]
    """
    labels = np.asarray(y, np.int64)
    if labels.ndim > 1 and labels.shape[-1] == 1:
        labels = labels[..., 0]
    rows = np.zeros((*labels.shape, num_classes or labels.max() + 1), dtype)
    np.put_along_axis(rows, labels[..., np.newaxis], 1, axis=-1)
    return rows
