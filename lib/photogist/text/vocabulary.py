"""The built-in vocabulary of things and scenes, read from the Parquet file that `tools/build_vocabulary.py` writes."""

import functools
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from photogist.array_types import FloatArray
from photogist.numerics.vectors import normalize_rows
from photogist.tags.normalization import compute_tag_key
from photogist.tags.wordnet import PLURAL_SUFFIX_RULES

DATA_DIRECTORY = Path(__file__).with_name("data")
VOCABULARY_PATH = DATA_DIRECTORY / "vocabulary.parquet"

_SUFFIX_RULES = (*PLURAL_SUFFIX_RULES, ("oes", "o"))
_IRREGULAR_PLURALS = {"children": "child", "feet": "foot", "geese": "goose", "mice": "mouse", "cacti": "cactus"}


@dataclass(frozen=True)
class Entry:
    """One sense of a word."""

    label: str  # For display, such as `New York`.
    key: str  # `compute_tag_key(label)`. The senses of a homonym share it.
    sense_id: int | None  # None if WordNet lacks the sense.
    can_name_topic: bool  # False for a word that the mapped vectors cannot tell from its siblings, such as a breed.
    parent_index: int | None = None  # The broader entry: `dog` for `beagle`.
    is_context: bool = False  # True for a location or a style, which applies to a photo in addition to its subject.


@dataclass(frozen=True, eq=False)
class Vocabulary:
    entries: tuple[Entry, ...] = field(repr=False)
    vectors: FloatArray = field(repr=False)  # The unit text vector of each entry, shape (len(entries), 512).
    indices_by_key: Mapping[str, list[int]] = field(repr=False)  # For the keys of the labels and of their synonyms.

    def find_indices(self, tag: str) -> list[int]:
        """Return the indices of the entries whose label or synonym is `tag`, or else its singular."""
        key = compute_tag_key(tag)
        singulars = [key.removesuffix(plural) + suffix for plural, suffix in _SUFFIX_RULES if key.endswith(plural)]
        forms = (key, _IRREGULAR_PLURALS.get(key, key), *singulars)
        return next((list(self.indices_by_key[form]) for form in forms if form in self.indices_by_key), [])

    def get_lineage(self, index: int) -> list[int]:
        """Return `index`, followed by the indices of its ancestors: `mallard`, `duck`, `bird`."""
        parent_index = self.entries[index].parent_index
        return [index] if parent_index is None else [index, *self.get_lineage(parent_index)]


@functools.cache
def load_vocabulary() -> Vocabulary:
    table = pq.ParquetFile(VOCABULARY_PATH).read()
    columns = table.to_pydict()
    vectors = normalize_rows(np.frombuffer(b"".join(columns["vector"]), np.int8).reshape(len(table), -1))
    vectors.flags.writeable = False  # Every caller shares the cached array.
    keys = list(map(compute_tag_key, columns["label"]))
    indices_by_key = defaultdict(list)
    for index, (key, synonyms) in enumerate(zip(keys, columns["synonyms"], strict=True)):
        for form in (key, *map(compute_tag_key, synonyms)):
            indices_by_key[form].append(index)
    other_fields = (columns[name] for name in ("sense_id", "can_name_topic", "parent_index", "is_context"))
    return Vocabulary(
        tuple(map(Entry, columns["label"], keys, *other_fields, strict=True)), vectors, dict(indices_by_key)
    )
