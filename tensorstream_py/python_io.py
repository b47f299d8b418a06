"""`tf.python_io`: TFRecord files, outside any graph."""

from ._src.base.namespaces import publish as _publish
from ._src.formats.records import (
    TFRecordCompressionType as TFRecordCompressionType,
    TFRecordOptions as TFRecordOptions,
    TFRecordWriter as TFRecordWriter,
    tf_record_iterator as tf_record_iterator,
)

_publish(__name__)
