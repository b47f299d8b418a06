"""`tf.io`: the later names of `tf.gfile` and `tf.train.write_graph`."""

from . import gfile as gfile
from ._src.base.namespaces import publish as _publish
from ._src.data.queues.queues import (
    FIFOQueue as FIFOQueue,
    PaddingFIFOQueue as PaddingFIFOQueue,
    QueueBase as QueueBase,
    RandomShuffleQueue as RandomShuffleQueue,
)
from ._src.data.text.contents import (
    decode_compressed as decode_compressed,
    decode_raw as decode_raw,
    match_filenames_once as match_filenames_once,
    matching_files as matching_files,
    parse_tensor as parse_tensor,
    read_file as read_file,
    serialize_tensor as serialize_tensor,
    write_file as write_file,
)
from ._src.data.text.csv import decode_csv as decode_csv
from ._src.data.text.parsing import (
    FixedLenFeature as FixedLenFeature,
    FixedLenSequenceFeature as FixedLenSequenceFeature,
    VarLenFeature as VarLenFeature,
    parse_example as parse_example,
    parse_single_example as parse_single_example,
    parse_single_sequence_example as parse_single_sequence_example,
)
from ._src.data.text.strings import decode_base64 as decode_base64, encode_base64 as encode_base64
from ._src.formats.graphs.storing import write_graph as write_graph
from ._src.formats.images import (
    decode_and_crop_jpeg as decode_and_crop_jpeg,
    decode_bmp as decode_bmp,
    decode_gif as decode_gif,
    decode_image as decode_image,
    decode_jpeg as decode_jpeg,
    decode_png as decode_png,
    extract_jpeg_shape as extract_jpeg_shape,
)
from ._src.formats.records import (
    TFRecordCompressionType as TFRecordCompressionType,
    TFRecordOptions as TFRecordOptions,
    TFRecordWriter as TFRecordWriter,
    tf_record_iterator as tf_record_iterator,
)

_publish(__name__)
