"""`tf.data`: input pipelines."""

import typing as _typing

from .._src.base.namespaces import publish as _publish
from .._src.data.datasets.dataset import Dataset as Dataset
from .._src.data.datasets.experimental import Options as Options
from .._src.data.datasets.files import (
    FixedLengthRecordDataset as FixedLengthRecordDataset,
    TextLineDataset as TextLineDataset,
    TFRecordDataset as TFRecordDataset,
)
from .._src.data.datasets.iterators import (
    Iterator as Iterator,
    get_output_classes as get_output_classes,
    get_output_shapes as get_output_shapes,
    get_output_types as get_output_types,
    make_initializable_iterator as make_initializable_iterator,
    make_one_shot_iterator as make_one_shot_iterator,
)

if _typing.TYPE_CHECKING:  # at run time, it is imported when it is first used
    from . import experimental as experimental

_publish(__name__)
