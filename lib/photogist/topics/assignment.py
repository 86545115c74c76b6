"""Sparse incidence matrices of photos by terms or topics. This module runs on the executors."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from photogist.array_types import IntArray
from photogist.tables.network import MEMBERSHIPS
from photogist.tags.normalization import MAX_TAG_LENGTH, TAG_SEPARATOR, compute_tag_key
from photogist.topic_constants import CORPUS_TOPIC, INFERRED_ORIGIN, REST_TOPIC, TAG_ORIGIN

# Returns a topic index, or -1, for each row of a batch with the columns `embedding` and `look`.
TopicInference = Callable[[pa.RecordBatch], IntArray]


def split_tags(joined_tags: pa.Array) -> tuple[IntArray, IntArray, pa.Array]:
    """Split `joined_tags` at `TAG_SEPARATOR`, dropping tags longer than `MAX_TAG_LENGTH`.

    Return the row index of each tag, its index into the distinct spellings, and those spellings.
    """
    tag_lists = pc.split_pattern(joined_tags, TAG_SEPARATOR)
    tags = pc.list_flatten(tag_lists)
    is_valid = pc.less_equal(pc.utf8_length(tags), MAX_TAG_LENGTH)
    encoded_tags = tags.filter(is_valid).dictionary_encode()
    row_indices = pc.list_parent_indices(tag_lists).filter(is_valid)
    return row_indices.to_numpy(), encoded_tags.indices.to_numpy(), encoded_tags.dictionary


def compute_key_array(spellings: pa.Array) -> pa.Array:
    """Apply `compute_tag_key` to `spellings`. Lowercase ASCII tags, the majority on Flickr, bypass Python."""
    python_mask = pc.invert(pc.match_substring_regex(spellings, "^[a-z0-9]*$"))
    keys = pa.array(map(compute_tag_key, spellings.filter(python_mask).to_pylist()), spellings.type)
    return pc.replace_with_mask(spellings, python_mask, keys)


def build_incidence_matrix(row_indices: IntArray, column_indices: IntArray, shape: tuple[int, int]) -> sparse.csr_array:
    """Return a Boolean matrix from coordinates, which may repeat. Skip entries with a negative column index."""
    is_valid = column_indices >= 0
    coordinates = row_indices[is_valid], column_indices[is_valid]
    return sparse.csr_array((np.ones(is_valid.sum(), bool), coordinates), shape=shape)


@dataclass(frozen=True)
class Homonym:
    """A term that is assigned to a secondary topic if the `cue_weights` of a photo's terms have a positive sum."""

    term_index: int
    secondary_topic_index: int
    cue_weights: IntArray  # Per term: 1 for the secondary topic, -1 for the primary topic, 0 for neither.


@dataclass(frozen=True)
class TopicAssigner:
    """Assigns each photo to the topics of its tags."""

    key_to_term: dict[str, int]
    term_to_topic: IntArray  # -1 for a term without a topic.
    topic_count: int
    homonyms: Sequence[Homonym] = ()

    @property
    def column_count(self) -> int:
        return self.topic_count + len(self.homonyms)

    def assign_topics(self, joined_tags: pa.Array) -> sparse.csr_array:
        """Return a Boolean matrix of shape (len(joined_tags), column_count).

        There is one column per topic, then one per homonym that is true where the secondary topic was chosen.
        """
        row_indices, spelling_indices, spellings = split_tags(joined_tags)
        key_indices = pc.index_in(compute_key_array(spellings), pa.array(self.key_to_term, spellings.type))
        spelling_to_term = np.array([*self.key_to_term.values(), -1])[key_indices.fill_null(-1).to_numpy()]
        term_matrix = build_incidence_matrix(
            row_indices, spelling_to_term[spelling_indices], (len(joined_tags), len(self.term_to_topic))
        )
        row_indices, term_indices = term_matrix.tocoo().coords
        topic_indices, shape = self.term_to_topic[term_indices], (len(joined_tags), self.column_count)
        if not self.homonyms:
            return build_incidence_matrix(row_indices, topic_indices, shape)
        flag_indices = np.full(len(row_indices), -1)
        ambiguous_indices = np.flatnonzero(np.isin(term_indices, [homonym.term_index for homonym in self.homonyms]))
        for homonym_index, homonym in enumerate(self.homonyms):
            entry_indices = ambiguous_indices[term_indices[ambiguous_indices] == homonym.term_index]
            cue_sums = term_matrix[row_indices[entry_indices]] @ homonym.cue_weights.astype(np.int32)
            reassigned_indices = entry_indices[cue_sums > 0]
            topic_indices[reassigned_indices] = homonym.secondary_topic_index
            flag_indices[reassigned_indices] = self.topic_count + homonym_index
        return build_incidence_matrix(np.tile(row_indices, 2), np.concatenate([topic_indices, flag_indices]), shape)


def compute_memberships(
    batches: Iterator[pa.RecordBatch],
    assigner: TopicAssigner,
    topic_ids: Sequence[str | None],
    infer_topics: TopicInference | None = None,
) -> Iterator[pa.RecordBatch]:
    """Yield `memberships` rows, including `_all` and `_rest`, for `batches` of `photo_id` and joined `tags`.

    `topic_ids` has the id for each topic index: the same one for merged topics, and None for a withheld topic.
    `infer_topics` is applied to the photos that have an `embedding` and that their tags put in no topic.
    """
    id_to_column = {topic_id: index for index, topic_id in enumerate(dict.fromkeys(filter(None, topic_ids)))}
    # The last entry maps the topic index -1, which is none.
    topic_to_column = np.array([*(id_to_column.get(topic_id or "", -1) for topic_id in topic_ids), -1])
    column_ids = pa.array([*id_to_column, CORPUS_TOPIC, REST_TOPIC], pa.string())
    corpus_index, rest_index = len(id_to_column), len(id_to_column) + 1

    for batch in batches:
        assignments = assigner.assign_topics(batch["tags"])[:, : assigner.topic_count]
        is_unassigned = np.diff(assignments.indptr) == 0
        inferred_indices = np.full(len(batch), -1)
        if infer_topics and (is_inferable := is_unassigned & np.array(batch["embedding"].is_valid())).any():
            inferred_indices[is_inferable] = topic_to_column[infer_topics(batch.filter(is_inferable))]
        if len(id_to_column) < len(topic_ids):
            row_indices, topic_indices = assignments.tocoo().coords
            assignments = build_incidence_matrix(row_indices, topic_to_column[topic_indices], (len(batch), rest_index))
        is_inferred = inferred_indices >= 0
        is_rest = (np.diff(assignments.indptr) == 0) & ~is_inferred & bool(id_to_column)
        for row_indices, topic_indices, origin in (
            (*assignments.tocoo().coords, TAG_ORIGIN),
            (np.flatnonzero(is_inferred), inferred_indices[is_inferred], INFERRED_ORIGIN),
            (np.arange(len(batch)), np.full(len(batch), corpus_index), None),
            (np.flatnonzero(is_rest), np.full(is_rest.sum(), rest_index), None),
        ):
            origins = pa.repeat(pa.scalar(origin, pa.string()), len(row_indices))
            columns = [column_ids.take(topic_indices), batch["photo_id"].take(row_indices), origins]
            yield pa.record_batch(columns, schema=MEMBERSHIPS.schema)
