"""Turning texts into rows of word ids, outside the graph."""

import collections
import io
import pickle
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from ..base import errors
from ..formats.gfile import GFile

# An abbreviation, the first part of a word in camel case, or any other word.
_WORD = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z][a-z]+(?=[A-Z])|['\w-]+")


def tokenizer(iterator: Iterable[str]) -> Iterator[list[str]]:
    """The words of each text."""
    return map(_WORD.findall, iterator)


class CategoricalVocabulary:
    """An id for each word, in order of appearance. 0 is that of the unknown word. Scripts read `_mapping`."""

    def __init__(self, unknown_token: str = "<UNK>", support_reverse: bool = True) -> None:
        self._unknown_token, self._freeze = unknown_token, False
        self._freq: dict[Any, int] = collections.defaultdict(int)
        self._number([])

    def _number(self, words: list[Any]) -> None:
        self._reverse_mapping = [self._unknown_token, *words]
        self._mapping = {word: number for number, word in enumerate(self._reverse_mapping)}

    def __len__(self) -> int:
        return len(self._mapping)

    def freeze(self, freeze: bool = True) -> None:
        """From now on, take new words for the unknown one."""
        self._freeze = freeze

    def get(self, category: Any) -> int:
        """The id of a word. A new word gets the next one, unless the vocabulary is frozen."""
        if category not in self._mapping and not self._freeze:
            self._mapping[category] = len(self._mapping)
            self._reverse_mapping.append(category)
        return self._mapping.get(category, 0)

    def add(self, category: Any, count: int = 1) -> None:
        """Count a word."""
        if self.get(category):
            self._freq[category] += count

    def trim(self, min_frequency: int, max_frequency: int = -1) -> None:
        """Keep the words whose counts lie strictly between the two, and number them from the most frequent."""
        kept = {w: n for w, n in self._freq.items() if n > min_frequency and not 0 < max_frequency <= n}
        self._freq = collections.defaultdict(int, kept)
        self._number(sorted(kept, key=lambda word: (-kept[word], isinstance(word, str), word)))

    def reverse(self, class_id: int) -> Any:
        """The word that has this id."""
        return self._reverse_mapping[class_id]


class VocabularyProcessor:
    """Gives each text as `max_document_length` ids: cut short, or padded with zeros.

    >>> [row.tolist() for row in VocabularyProcessor(3).fit_transform(["to be or not", "be"])]
    [[1, 2, 3], [2, 0, 0]]
    """

    def __init__(
        self,
        max_document_length: int,
        min_frequency: int = 0,
        vocabulary: CategoricalVocabulary | None = None,
        tokenizer_fn: Callable[[Iterable[str]], Iterable[list[str]]] | None = None,
    ) -> None:
        self.max_document_length, self.min_frequency = max_document_length, min_frequency
        self.vocabulary_, self._tokenizer = vocabulary or CategoricalVocabulary(), tokenizer_fn or tokenizer

    def fit(self, raw_documents: Iterable[str], unused_y: Any = None) -> "VocabularyProcessor":
        """Learn the words that occur more than `min_frequency` times, and freeze the vocabulary."""
        for words in self._tokenizer(raw_documents):
            for word in words:
                self.vocabulary_.add(word)
        if self.min_frequency > 0:
            self.vocabulary_.trim(self.min_frequency)
        self.vocabulary_.freeze()
        return self

    def transform(self, raw_documents: Iterable[str]) -> Iterator[np.ndarray]:
        """A row of ids for each text."""
        for words in self._tokenizer(raw_documents):
            ids = [self.vocabulary_.get(word) for word in words[: self.max_document_length]]
            yield np.array(ids + [0] * (self.max_document_length - len(ids)), np.int64)

    def fit_transform(self, raw_documents: Iterable[str], unused_y: Any = None) -> Iterator[np.ndarray]:
        """`fit`, then `transform`."""
        texts = list(raw_documents)
        return self.fit(texts).transform(texts)

    def reverse(self, documents: Iterable[Iterable[int]]) -> Iterator[str]:
        """The text of each row of ids."""
        return (" ".join(map(self.vocabulary_.reverse, ids)) for ids in documents)

    def save(self, filename: str) -> None:
        """Write the processor to a file, as a pickle."""
        pickled = pickle.dumps(self)  # first, so that a tokenizer that cannot be pickled costs no earlier file
        with GFile(filename, "wb") as file:
            file.write(pickled)

    @classmethod
    def restore(cls, filename: str) -> "VocabularyProcessor":
        """Read what `save` wrote, here or under TensorFlow. A pickle can run code, so read only trusted files."""
        with GFile(filename, "rb") as file:
            try:
                return _Unpickler(io.BytesIO(file.read())).load()
            except (pickle.UnpicklingError, EOFError) as error:
                raise errors.DataLossError(None, None, f"{filename} is not a saved vocabulary: {error}") from None


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        ours = {each.__name__: each for each in (tokenizer, CategoricalVocabulary, VocabularyProcessor)}
        return ours[name] if module.startswith("tensorflow.") and name in ours else super().find_class(module, name)
