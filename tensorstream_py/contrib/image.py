"""`tf.contrib.image`: projective transforms."""

from .._src.base.namespaces import publish as _publish
from .._src.networks.vision.warping import rotate as rotate, transform as transform, translate as translate

_publish(__name__)
