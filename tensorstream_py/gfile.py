"""`tf.gfile`: local files, with TensorFlow's errors."""

from ._src.base.namespaces import publish as _publish
from ._src.formats.gfile import (
    Copy as Copy,
    DeleteRecursively as DeleteRecursively,
    Exists as Exists,
    FastGFile as FastGFile,
    GFile as GFile,
    Glob as Glob,
    IsDirectory as IsDirectory,
    ListDirectory as ListDirectory,
    MakeDirs as MakeDirs,
    MkDir as MkDir,
    Open as Open,
    Remove as Remove,
    Rename as Rename,
    Walk as Walk,
    copy as copy,
    exists as exists,
    glob as glob,
    isdir as isdir,
    listdir as listdir,
    makedirs as makedirs,
    mkdir as mkdir,
    remove as remove,
    rename as rename,
    rmtree as rmtree,
    walk as walk,
)

_publish(__name__)
