"""`tf.keras.datasets`, from local files."""

import typing as _typing

from ..._src.base.namespaces import publish as _publish

if _typing.TYPE_CHECKING:  # at run time, each is imported when it is first used
    from . import fashion_mnist as fashion_mnist, mnist as mnist


_publish(__name__)
