"""Exact nearest-neighbor search by cosine similarity within one topic."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from photogist.array_types import FloatArray, IntArray
from photogist.explorer.image_store import ImageStore
from photogist.lake.reader import Lake
from photogist.numerics.sorted_lookup import MISSING_ROW, find_rows

VECTOR_BLOCK_SIZE = 512  # Vectors converted to float32 at a time. A block of this size fits in the CPU cache.
QUERY_BATCH_SIZE = 64
NO_CLUSTER, NO_RANK = -1, 0

type Neighbors = list[tuple[int, float]]  # Pairs of a row and a cosine, by descending cosine.


@dataclass(frozen=True)
class SimilarityIndex:
    """One row per candidate or pick of one topic, sorted by id. `selection.candidates` bounds the row count."""

    photo_ids: pa.Array
    cluster_ids: IntArray
    """`NO_CLUSTER` for a pinned photo that was no candidate."""
    pick_ranks: IntArray
    """The rank of the pick that represents each row. An excluded photo has `NO_RANK`, and is in neither list."""
    vectors: IntArray
    """int8, shape (n, d)."""
    norms: FloatArray
    pick_rows: IntArray
    """In order of rank."""
    non_pick_rows: IntArray

    def find_row(self, photo_id: str) -> int | None:
        """Return the row of `photo_id`, or None if it is absent or excluded by an edit."""
        (row,) = find_rows(self.photo_ids, pa.array([photo_id]))
        return None if row == MISSING_ROW or self.pick_ranks[row] == NO_RANK else int(row)

    def find_nearest(self, query_rows: IntArray, search_rows: IntArray, k: int) -> list[Neighbors]:
        """Return the `k` nearest of `search_rows` to each query row. A query row is excluded from its own result."""
        neighbor_lists = []
        for start in range(0, len(query_rows), QUERY_BATCH_SIZE):
            batch_rows = query_rows[start : start + QUERY_BATCH_SIZE]
            cosine_matrix = self._compute_cosines(self.vectors[batch_rows] / self.norms[batch_rows, None], search_rows)
            for query_row, cosines in zip(batch_rows, cosine_matrix, strict=True):
                neighbors = _select_largest(search_rows, cosines, k + 1)
                neighbor_lists.append([neighbor for neighbor in neighbors if neighbor[0] != query_row][:k])
        return neighbor_lists

    def find_typical(self, rows: IntArray, search_rows: IntArray, k: int) -> Neighbors:
        """Return the `k` nearest of `search_rows` to the mean direction of `rows`."""
        direction = np.zeros(self.vectors.shape[1], np.float32)
        for block, vectors in self._iter_blocks(rows):
            direction += (1 / self.norms[rows[block]]) @ vectors
        direction /= max(float(np.linalg.norm(direction)), 1e-6)
        return _select_largest(search_rows, self._compute_cosines(direction[None], search_rows)[0], k)

    def list_represented_rows(self, pick_row: int) -> IntArray:
        """Return the non-picks that the pick at `pick_row` stands for."""
        return self.non_pick_rows[self.pick_ranks[self.non_pick_rows] == self.pick_ranks[pick_row]]

    def list_cluster_rows(self, cluster_id: int) -> IntArray:
        return np.flatnonzero((self.cluster_ids == cluster_id) & (self.pick_ranks != NO_RANK))

    def _compute_cosines(self, unit_queries: FloatArray, search_rows: IntArray) -> FloatArray:
        """Return the cosine similarities, shape (len(unit_queries), len(search_rows))."""
        dot_products = np.empty((len(unit_queries), len(search_rows)), np.float32)
        for block, vectors in self._iter_blocks(search_rows):
            dot_products[:, block] = unit_queries @ vectors.T
        return dot_products / self.norms[search_rows]

    def _iter_blocks(self, rows: IntArray) -> Iterator[tuple[slice, FloatArray]]:
        for start in range(0, len(rows), VECTOR_BLOCK_SIZE):
            block = slice(start, start + VECTOR_BLOCK_SIZE)
            yield block, self.vectors.take(rows[block], axis=0).astype(np.float32)


def load_similarity_index(lake: Lake, images: ImageStore, topic_id: str, pick_ids: Sequence[str]) -> SimilarityIndex:
    """Read the `candidates` of `topic_id`, and apply its current `pick_ids`, in order of rank, and its bans.

    A photo keeps the pick that the build assigned to it. If that is no longer a pick, it gets the nearest one.
    """
    candidates = lake.table("candidates", ["photo_id", "cluster_id", "shown_by"], topic_id=topic_id)
    pick_id_array = pa.array(pick_ids, pa.string())
    is_added = pc.invert(pc.is_in(pick_id_array, candidates["photo_id"]))
    added_picks = pa.table({"photo_id": pick_id_array.filter(is_added)})
    # The scan order varies between runs. Sorting by id makes ties between neighbors deterministic.
    photos = pa.concat_tables([candidates, added_picks], promote_options="default").sort_by("photo_id")
    photo_ids = photos["photo_id"].combine_chunks()
    pick_rows = find_rows(photo_ids, pick_id_array)
    pick_ranks = _update_ranks(lake, topic_id, photos["shown_by"].fill_null(NO_RANK).to_numpy(), pick_ids)
    is_non_pick = ~np.asarray(pc.is_in(photo_ids, pa.array([*lake.get_excluded_ids(topic_id), *pick_ids], pa.string())))
    pick_ranks[~is_non_pick] = NO_RANK
    pick_ranks[pick_rows] = np.arange(1, len(pick_rows) + 1)
    vectors = _read_vectors(lake, images, photo_ids, added_picks["photo_id"].to_pylist())
    index = SimilarityIndex(
        photo_ids,
        cluster_ids=photos["cluster_id"].fill_null(NO_CLUSTER).to_numpy(),
        pick_ranks=pick_ranks,
        vectors=vectors,
        norms=np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float32)).clip(min=1),
        pick_rows=pick_rows,
        non_pick_rows=np.flatnonzero(is_non_pick),
    )
    orphan_rows = np.flatnonzero(is_non_pick & (pick_ranks == NO_RANK))
    for row, ((pick_row, _),) in zip(orphan_rows, index.find_nearest(orphan_rows, pick_rows, 1), strict=True):
        pick_ranks[row] = pick_ranks[pick_row]
    return index


def _read_vectors(lake: Lake, images: ImageStore, photo_ids: pa.Array, added_ids: Sequence[str]) -> IntArray:
    """Return the vectors of `photo_ids`. One of `added_ids` gets zeros if `features.max_images` left it out."""
    added_photos = lake.rows("photos", ["photo_id", "digest"], photo_id=added_ids) if added_ids else []
    if not (missing_ids := [photo["photo_id"] for photo in added_photos if photo["digest"] is None]):
        return images.get_vectors(photo_ids)
    has_features = ~np.asarray(pc.is_in(photo_ids, pa.array(missing_ids)))
    stored_vectors = images.get_vectors(photo_ids.filter(has_features)) if has_features.any() else np.empty((0, 1))
    vectors = np.zeros((len(photo_ids), stored_vectors.shape[1]), np.int8)
    vectors[has_features] = stored_vectors
    return vectors


def _update_ranks(lake: Lake, topic_id: str, stored_ranks: IntArray, pick_ids: Sequence[str]) -> IntArray:
    """Map each of `stored_ranks` to the rank of the same photo in `pick_ids`, or to `NO_RANK`."""
    rank_by_id = {photo_id: rank for rank, photo_id in enumerate(pick_ids, 1)}
    stored_picks = lake.rows("representatives", ["rank", "photo_id"], topic_id=topic_id)
    new_ranks = np.full(max([stored_ranks.max(), *(pick["rank"] for pick in stored_picks)]) + 1, NO_RANK)
    for pick in stored_picks:
        new_ranks[pick["rank"]] = rank_by_id.get(pick["photo_id"], NO_RANK)
    return new_ranks[stored_ranks]


def _select_largest(rows: IntArray, cosines: FloatArray, k: int) -> Neighbors:
    """Return the `k` of `rows` with the largest `cosines`. Ties keep the order of `rows`."""
    min_cosine = np.partition(cosines, -k)[-k] if 0 < k < len(rows) else -np.inf
    indices = np.flatnonzero(cosines >= min_cosine)
    indices = indices[np.argsort(-cosines[indices], kind="stable")[:k]]
    return list(zip(rows[indices].tolist(), cosines[indices].tolist(), strict=True))
