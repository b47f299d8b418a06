"""`tf.lookup`: tables from keys to values."""

from ._src.base.namespaces import publish as _publish
from ._src.data.text.tables import (
    KeyValueTensorInitializer as KeyValueTensorInitializer,
    StaticHashTable as StaticHashTable,
    StaticVocabularyTable as StaticVocabularyTable,
    TextFileIndex as TextFileIndex,
    TextFileInitializer as TextFileInitializer,
)

_publish(__name__)
