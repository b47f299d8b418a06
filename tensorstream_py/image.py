"""`tf.image`: PNG and JPEG files, coded on the host by Pillow. An image has the shape [height, width, channels]."""

from ._src.base.namespaces import publish as _publish
from ._src.formats.images import (
    decode_jpeg as decode_jpeg,
    decode_png as decode_png,
    encode_jpeg as encode_jpeg,
    encode_png as encode_png,
)

_publish(__name__)
