"""`tf.io`: the later names of `tf.gfile` and `tf.train.write_graph`."""

from . import gfile as gfile
from ._src.base.namespaces import publish as _publish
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

_publish(__name__)
