"""MNIST and its look-alikes, from local IDX files. Nothing is ever downloaded."""

import gzip
import math
import os
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..base import dtypes, errors

_FILES = ["train-images-idx3-ubyte", "train-labels-idx1-ubyte", "t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte"]
_CLASSES = 10


class DataSet:
    """Images `[count, rows, columns, 1]` with their labels, served in batches.

    As float32 the pixels are scaled to [0, 1]. With `reshape` each image becomes one row.
    """

    def __init__(
        self,
        images: np.ndarray,
        labels: np.ndarray,
        fake_data: bool = False,
        one_hot: bool = False,
        dtype: Any = dtypes.float32,
        reshape: bool = True,
        seed: int | None = None,
    ) -> None:
        _refuse(fake_data)
        dtype = dtypes.as_dtype(dtype)
        if dtype not in (dtypes.uint8, dtypes.float32):
            raise TypeError(f"Images are uint8 or float32, but {dtype.name} was asked for")
        if len(images) != len(labels):
            raise ValueError(f"Each image needs one label, but got {len(images)} images and {len(labels)} labels")
        if reshape:
            images = images.reshape(len(images), math.prod(images.shape[1:]))
        self._images = np.multiply(images, 1 / 255, dtype=np.float32) if dtype is dtypes.float32 else images
        self._labels = labels
        self._random = np.random if seed is None else np.random.RandomState(seed)  # so that np.random.seed counts
        self._order = np.arange(0)
        self._position = self._epochs_started = 0

    @property
    def images(self) -> np.ndarray:
        return self._images

    @property
    def labels(self) -> np.ndarray:
        return self._labels

    @property
    def num_examples(self) -> int:
        return len(self._images)

    @property
    def epochs_completed(self) -> int:
        return max(self._epochs_started - 1, 0)

    def next_batch(
        self, batch_size: int, fake_data: bool = False, shuffle: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """The next images and labels. A batch that the epoch cannot fill goes on into the next one."""
        _refuse(fake_data)
        if batch_size < 0 or (batch_size and not self.num_examples):
            raise ValueError(f"Cannot take a batch of {batch_size} from {self.num_examples} examples")
        rows = self._take(batch_size)
        while len(rows) < batch_size:
            self._order = self._random.permutation(self.num_examples) if shuffle else np.arange(self.num_examples)
            self._position, self._epochs_started = 0, self._epochs_started + 1
            rows = np.concatenate([rows, self._take(batch_size - len(rows))])
        return self._images[rows], self._labels[rows]

    def _take(self, count: int) -> np.ndarray:
        self._position += count
        return self._order[self._position - count : self._position]


class Datasets(NamedTuple):
    """The three parts of MNIST, as `read_data_sets` gives them."""

    train: DataSet
    validation: DataSet
    test: DataSet


def read_data_sets(
    train_dir: str | os.PathLike[str],
    fake_data: bool = False,
    one_hot: bool = False,
    dtype: Any = dtypes.float32,
    reshape: bool = True,
    validation_size: int = 5000,
    seed: int | None = None,
    source_url: str | None = None,
) -> Datasets:
    """The four IDX files in `train_dir`, gzipped or not. The first training images become the validation set."""
    _refuse(fake_data)
    images, labels, test_images, test_labels = read_idx_files(Path(train_dir), source_url)
    if not 0 <= validation_size <= len(images):
        raise ValueError(f"validation_size must be between 0 and {len(images)}, but got {validation_size}")

    def data_set(images: np.ndarray, labels: np.ndarray) -> DataSet:
        if one_hot and labels.max(initial=0) >= _CLASSES:
            raise ValueError(f"one_hot needs labels below {_CLASSES}, but {train_dir} has the label {labels.max()}")
        labels = np.eye(_CLASSES)[labels] if one_hot else labels
        return DataSet(images[..., np.newaxis], labels, dtype=dtype, reshape=reshape, seed=seed)

    return Datasets(
        data_set(images[validation_size:], labels[validation_size:]),
        data_set(images[:validation_size], labels[:validation_size]),
        data_set(test_images, test_labels),
    )


def read_idx_files(folder: Path, source_url: str | None = None) -> list[np.ndarray]:
    """The images and labels for training, then those for testing."""
    return list(map(_read_idx, _find_files(folder, source_url), [3, 1, 3, 1]))


def _refuse(fake_data: bool) -> None:
    if fake_data:
        raise NotImplementedError("fake_data is unsupported; make a DataSet of your own arrays")


def _find_files(folder: Path, source_url: str | None) -> list[Path]:
    found = {}
    for name in _FILES:
        for spelling in (name, f"{name}.gz", name.replace("-idx", ".idx")):  # the last is what some archivers unpack
            if (folder / spelling).is_file():
                found[name] = folder / spelling
    if missing := [name for name in _FILES if name not in found]:
        raise FileNotFoundError(
            f"Nothing is downloaded. Put these files, gzipped or not, into {folder.absolute()}:\n"
            + "".join(f"  {name}.gz\n" for name in missing)
            + (f"The script expects those of {source_url}. " if source_url else "")
            + "Fashion-MNIST has the same format, and Debian packages it as dataset-fashion-mnist."
        )
    return list(found.values())


def _read_idx(path: Path, rank: int) -> np.ndarray:
    def damaged(reason: object) -> errors.DataLossError:
        return errors.DataLossError(None, None, f"{path} is not a whole IDX file of bytes with {rank} axes: {reason}")

    contents, start = path.read_bytes(), 4 + 4 * rank
    try:
        contents = gzip.decompress(contents) if contents.startswith(b"\x1f\x8b") else contents
    except (OSError, EOFError, zlib.error) as error:
        raise damaged(error) from None
    if len(contents) < start or contents[:4] != bytes([0, 0, 8, rank]):
        raise damaged(f"it starts with {contents[:4]!r}")
    shape = np.frombuffer(contents[4:start], ">u4").tolist()
    if math.prod(shape) != len(contents) - start:
        raise damaged(f"it claims the shape {shape}, but holds {len(contents) - start} bytes")
    return np.frombuffer(contents, np.uint8, offset=start).reshape(shape).copy()
