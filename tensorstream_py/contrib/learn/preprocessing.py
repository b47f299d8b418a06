"""`tf.contrib.learn.preprocessing`."""

from ..._src.base.namespaces import publish as _publish
from ..._src.libraries.vocabulary import (
    CategoricalVocabulary as CategoricalVocabulary,
    VocabularyProcessor as VocabularyProcessor,
    tokenizer as tokenizer,
)

_publish(__name__)
