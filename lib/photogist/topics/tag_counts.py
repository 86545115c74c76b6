"""Counts of tags and tag pairs, with one vote per contributor.

A contributor is an owner or a single photo. Its row lists the distinct tag sets of its photos, each joined by
`TAG_SEPARATOR`. Every count is a sum over these rows, so the result does not depend on Spark's partitioning.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from photogist.array_types import IntArray
from photogist.settings.topics import TopicSettings
from photogist.topics.assignment import TopicAssigner, build_incidence_matrix, compute_key_array, split_tags

MIN_OWNER_COUNT = 5  # With fewer owners, `topics.voters = "auto"` counts photos.

# These two limits bound the work per contributor. Memberships use every tag of every photo.
MAX_TAG_SETS_PER_CONTRIBUTOR = 1000
MAX_TAGS_PER_SET = 100

PAIRS_PER_CHUNK = 4_000_000  # Bounds a task's memory, excluding its count matrix.

SPELLING_VOTES_SCHEMA = pa.schema([("spelling", pa.string()), ("votes", pa.int64())])


class TagCounter(Protocol):
    """Counts the votes in a corpus."""

    contributor_count: int
    tagged_photo_count: int

    def count_spellings(self, limit: int) -> dict[str, int]:
        """Return the vote counts of the top `limit` spellings, ordered by descending count and then by spelling."""

    def count_pairs(self, assigner: TopicAssigner) -> IntArray:
        """Return, for each pair of `assigner` columns, the number of contributors with a photo in both.

        The matrix is symmetric, and its diagonal holds the vote count of each column.
        """


@dataclass
class ArrowTagCounter:
    """A `TagCounter` for contributors that fit in memory."""

    tag_sets: pa.ListArray  # One list per contributor.
    contributor_count: int
    tagged_photo_count: int

    def count_spellings(self, limit: int) -> dict[str, int]:
        spellings = count_spelling_votes(self.tag_sets).sort_by([("votes", "descending"), ("spelling", "ascending")])
        return dict(zip(*spellings[:limit].to_pydict().values(), strict=True))

    def count_pairs(self, assigner: TopicAssigner) -> IntArray:
        return count_pair_votes([self.tag_sets], assigner)


def should_count_by_owner(owner_count: int, settings: TopicSettings) -> bool:
    return settings.voters == "owners" or (settings.voters == "auto" and owner_count >= MIN_OWNER_COUNT)


def count_spelling_votes(tag_sets: pa.ListArray) -> pa.RecordBatch:
    """Return the vote count of each spelling in `tag_sets`, which has one list per contributor.

    A contributor with several spellings of one key votes only for the first in sort order, so the counts of a key's
    spellings sum to the count of the key.
    """
    set_indices, spelling_indices, spellings = split_tags(pc.list_flatten(tag_sets))
    sort_indices = pc.sort_indices(spellings).to_numpy()
    rank_to_key = compute_key_array(spellings).dictionary_encode().indices.to_numpy()[sort_indices]
    contributor_indices = pc.list_parent_indices(tag_sets).to_numpy()[set_indices]
    spelling_matrix = build_incidence_matrix(
        contributor_indices, np.argsort(sort_indices)[spelling_indices], (len(tag_sets), len(spellings))
    )
    contributor_indices, ranks = spelling_matrix.tocoo().coords
    flat_indices = contributor_indices.astype(np.int64) * len(spellings) + rank_to_key[ranks]
    _, first_indices = np.unique(flat_indices, return_index=True)
    vote_counts = np.bincount(ranks[first_indices], minlength=len(spellings))
    return pa.record_batch([spellings.take(sort_indices), vote_counts], schema=SPELLING_VOTES_SCHEMA)


def count_pair_votes(batches: Iterable[pa.ListArray], assigner: TopicAssigner) -> IntArray:
    """Return the matrix of `TagCounter.count_pairs` for `batches`, which have one list of tag sets per contributor."""
    column_count = assigner.column_count
    pair_counts = np.zeros(column_count**2, np.int32)
    for tag_sets in batches:
        assignments = assigner.assign_topics(pc.list_flatten(tag_sets))
        set_indices, column_indices = assignments.tocoo().coords
        contributor_indices = pc.list_parent_indices(tag_sets).to_numpy()[set_indices]
        # `set_matrix` has one row per (contributor, column), true for the tag sets that contain that column. Its
        # Boolean product with `assignments` has each pair once per contributor, however many photos have the pair.
        flat_indices, row_indices = np.unique(contributor_indices * column_count + column_indices, return_inverse=True)
        set_matrix = build_incidence_matrix(row_indices, set_indices, (len(flat_indices), assignments.shape[0]))
        for chunk in _split_into_chunks(set_matrix @ np.diff(assignments.indptr)):
            pair_matrix: sparse.csr_array = set_matrix[chunk] @ assignments
            row_offsets = np.repeat(flat_indices[chunk] % column_count * column_count, np.diff(pair_matrix.indptr))
            np.add.at(pair_counts, row_offsets + pair_matrix.indices, np.int32(1))
    return pair_counts.reshape(column_count, column_count)


def _split_into_chunks(pairs_per_row: IntArray) -> Iterator[slice]:
    """Return consecutive row slices over which `pairs_per_row` sums to about `PAIRS_PER_CHUNK`."""
    chunk_indices = np.cumsum(pairs_per_row, dtype=np.int64) // PAIRS_PER_CHUNK
    start_indices = np.flatnonzero(np.diff(chunk_indices, prepend=-1)).tolist()
    return map(slice, start_indices, [*start_indices[1:], None], strict=False)
