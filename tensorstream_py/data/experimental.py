"""`tf.data.experimental`: more transformations of datasets."""

from .._src.base.namespaces import publish as _publish
from .._src.data.datasets.arguments import AUTOTUNE as AUTOTUNE
from .._src.data.datasets.experimental import (
    Counter as Counter,
    bucket_by_sequence_length as bucket_by_sequence_length,
    choose_from_datasets as choose_from_datasets,
    copy_to_device as copy_to_device,
    enumerate_dataset as enumerate_dataset,
    group_by_window as group_by_window,
    ignore_errors as ignore_errors,
    map_and_batch as map_and_batch,
    parallel_interleave as parallel_interleave,
    prefetch_to_device as prefetch_to_device,
    sample_from_datasets as sample_from_datasets,
    scan as scan,
    shuffle_and_repeat as shuffle_and_repeat,
    take_while as take_while,
    unbatch as unbatch,
    unique as unique,
)
from .._src.data.datasets.files import CsvDataset as CsvDataset
from .._src.data.datasets.iterators import get_single_element as get_single_element

_publish(__name__)
