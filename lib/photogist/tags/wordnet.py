"""WordNet 3.0 nouns, read from the Parquet files that `tools/derive_wordnet.py` writes.

A sense id is a row index in `wordnet-senses.parquet`.
"""

import functools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from photogist.tags.normalization import DATA_DIRECTORY

WORDS_PATH = DATA_DIRECTORY / "wordnet-words.parquet"
SENSES_PATH = DATA_DIRECTORY / "wordnet-senses.parquet"

MAX_DEPTH = 19  # D in Fan et al.: the number of edges from the root to the deepest noun.
MAX_PATH_LENGTH = 2 * MAX_DEPTH  # Also the length assigned where no path exists.

# The (plural suffix, singular suffix) pairs that WordNet's morphy function applies to nouns.
PLURAL_SUFFIX_RULES = (
    ("s", ""),
    ("ses", "s"),
    ("ves", "f"),
    ("xes", "x"),
    ("zes", "z"),
    ("ches", "ch"),
    ("shes", "sh"),
    ("men", "man"),
    ("ies", "y"),
)
_PLURAL_SUFFIXES = tuple(plural for plural, _ in PLURAL_SUFFIX_RULES)


@dataclass(frozen=True)
class Word:
    spelling: str | None  # With spaces and punctuation. None if it equals the key.
    sense_ids: list[int]  # Noun senses, most frequent first.
    use_counts: list[int]  # Occurrences of each sense in WordNet's sense-tagged corpus.
    adjective_use_count: int
    irregular_singular: str | None


@dataclass(frozen=True)
class Sense:
    name: str
    category: str  # The lexicographer file, such as `animal` or `artifact`.
    is_proper_noun: bool
    hypernym_ids: list[int]
    holonym_ids: list[int]  # Part holonyms, substance holonyms and topic domains.
    definition: str


@functools.cache
def _load_word_table() -> pa.Table:
    return pq.ParquetFile(WORDS_PATH).read()


@functools.cache
def _load_sense_table() -> pa.Table:
    return pq.ParquetFile(SENSES_PATH).read()


@functools.cache
def _build_word_index() -> dict[str, int]:
    return {key: row_index for row_index, key in enumerate(_load_word_table()["key"].to_pylist())}


def get_word(key: str) -> Word | None:
    """Return the entry for tag key `key` in any part of speech, or None if WordNet has none."""
    row_index = _build_word_index().get(key)
    return None if row_index is None else _read_word(row_index)


@functools.cache
def _read_word(row_index: int) -> Word:
    table = _load_word_table()
    return Word(
        spelling=table["spelling"][row_index].as_py(),
        sense_ids=table["senses"][row_index].as_py(),
        use_counts=table["uses"][row_index].as_py(),
        adjective_use_count=table["adjective_uses"][row_index].as_py(),
        irregular_singular=table["singular"][row_index].as_py(),
    )


@functools.cache
def get_sense(sense_id: int) -> Sense:
    table = _load_sense_table()
    return Sense(
        name=table["name"][sense_id].as_py(),
        category=table["category"][sense_id].as_py(),
        is_proper_noun=table["proper"][sense_id].as_py(),
        hypernym_ids=table["parents"][sense_id].as_py(),
        holonym_ids=table["wholes"][sense_id].as_py(),
        definition=table["definition"][sense_id].as_py(),
    )


def get_noun_sense_ids(key: str) -> list[int]:
    return word.sense_ids if (word := get_word(key)) else []


def find_singular(key: str) -> str | None:
    """Return the noun of which `key` can be the plural, even if `key` has its own entry: `fall` for `falls`."""
    word = get_word(key)
    if word and word.irregular_singular:
        forms = [word.irregular_singular]
    elif key.endswith("ss") or not key.endswith(_PLURAL_SUFFIXES):
        return None
    else:
        forms = [
            key.removesuffix(plural) + singular for plural, singular in PLURAL_SUFFIX_RULES if key.endswith(plural)
        ]
    return next((form for form in forms if form != key and len(form) > 2 and get_noun_sense_ids(form)), None)


@functools.cache
def get_ancestor_distances(sense_id: int) -> dict[int, int]:
    """Return the minimum edge count from `sense_id` to each of its ancestors, and 0 for `sense_id` itself."""
    distances = {sense_id: 0}
    for hypernym_id in get_sense(sense_id).hypernym_ids:
        for ancestor_id, distance in get_ancestor_distances(hypernym_id).items():
            distances[ancestor_id] = min(distance + 1, distances.get(ancestor_id, MAX_PATH_LENGTH))
    return distances


def get_hypernym_path(sense_id: int) -> tuple[str, ...]:
    """Return the sense names on the longest, and so most specific, path from the root to `sense_id`."""
    parent_path = max(map(get_hypernym_path, get_sense(sense_id).hypernym_ids), key=len, default=())
    return (*parent_path, get_sense(sense_id).name)


def compute_path_lengths(sense_id_lists: Sequence[Sequence[int]]) -> NDArray[np.uint8]:
    """Return the shortest path length between each pair of `sense_id_lists`, over all their senses, shape (n, n).

    An empty list is at `MAX_PATH_LENGTH` from every list. Each path passes through a common ancestor, so this visits
    each ancestor once and updates all pairs of its descendants, instead of searching once per pair.
    """
    item_count = len(sense_id_lists)
    descendants: dict[int, dict[int, int]] = defaultdict(dict)  # Ancestor id -> item index -> distance.
    for index, sense_ids in enumerate(sense_id_lists):
        for sense_id in sense_ids:
            for ancestor_id, distance in get_ancestor_distances(sense_id).items():
                descendants[ancestor_id][index] = min(distance, descendants[ancestor_id].get(index, MAX_PATH_LENGTH))
    lengths = np.full((item_count, item_count), MAX_PATH_LENGTH, np.uint8)
    for distance_by_index in descendants.values():
        indices = list(distance_by_index)
        distances = np.full(item_count, MAX_PATH_LENGTH, np.uint8)
        distances[indices] = list(distance_by_index.values())
        # Updating whole rows is several times faster than updating scattered cells. The sums for non-descendants are
        # at least MAX_PATH_LENGTH, so those cells do not change.
        lengths[indices] = np.minimum(lengths[indices], distances[indices, None] + distances)
    return lengths
