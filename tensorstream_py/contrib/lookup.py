"""`tf.contrib.lookup`: tables, and vocabularies in both directions."""

from .._src.base.namespaces import publish as _publish
from .._src.data.text import tables as _tables
from .._src.data.text.tables import (
    KeyValueTensorInitializer as KeyValueTensorInitializer,
    TextFileIdTableInitializer as TextFileIdTableInitializer,
    TextFileIndex as TextFileIndex,
    TextFileInitializer as TextFileInitializer,
    TextFileStringTableInitializer as TextFileStringTableInitializer,
    index_table_from_file as index_table_from_file,
    index_table_from_tensor as index_table_from_tensor,
    index_to_string_table_from_file as index_to_string_table_from_file,
    index_to_string_table_from_tensor as index_to_string_table_from_tensor,
)
from .._src.ops.state.variable_lists import tables_initializer as tables_initializer

HashTable = _tables.StaticHashTable

_publish(__name__)
