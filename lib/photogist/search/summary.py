"""The summary of the photos that match a query."""

import numpy as np
import pyarrow as pa

from photogist.array_types import IntArray
from photogist.features.feature_set import FeatureSet
from photogist.search.indexes import BuildIndexes
from photogist.search.matches import Matches
from photogist.selection.analysis import TopicContext
from photogist.selection.summary import summarize_collection

# Selection compares every pair of its candidates. The first limit bounds the latency of a query for a few photos, and
# the second the memory of a query for thousands.
TYPICAL_CANDIDATE_COUNT, MAX_CANDIDATE_COUNT = 192, 2048


def summarize_matches(indexes: BuildIndexes, matches: Matches, count: int) -> IntArray:
    """Return the rows of up to `count` of `matches`, best first, without near-duplicates and blank images.

    Photos without features cannot be compared, so they come last, by their engagement signal.
    """
    has_features = indexes.features.has_features[matches.rows] if indexes.space else np.zeros(len(matches.rows), bool)
    rows, tiers = matches.rows[has_features], matches.tiers[has_features]
    picked_rows, candidate_count, min_count = rows[:0], 0, count
    # Near-duplicates can leave too few picks. Then selection is repeated with more candidates.
    while len(picked_rows) < count and candidate_count < min(len(rows), MAX_CANDIDATE_COUNT):
        tier_end = int(np.searchsorted(tiers, tiers[min(min_count, len(tiers)) - 1], side="right"))
        candidate_count = min(tier_end, max(TYPICAL_CANDIDATE_COUNT, 2 * min_count), MAX_CANDIDATE_COUNT)
        picked_rows = _select_rows(indexes, rows[:candidate_count], tiers[:candidate_count], count)
        min_count = 2 * candidate_count
    other_indices = np.flatnonzero(~has_features)[: max(count, MAX_CANDIDATE_COUNT)]
    other_rows = _sort_by_signal(indexes, matches.rows[other_indices], matches.tiers[other_indices])
    return np.concatenate([picked_rows, rows[candidate_count:], other_rows])[:count]


def _sort_by_signal(indexes: BuildIndexes, rows: IntArray, tiers: IntArray) -> IntArray:
    if not indexes.signal_name:
        return rows
    signal = indexes.photos.table[indexes.signal_name].take(rows).fill_null(-1).to_numpy()
    return rows[np.lexsort((-signal, tiers))]


def _select_rows(indexes: BuildIndexes, rows: IntArray, tiers: IntArray, count: int) -> IntArray:
    """Return at least the first `count` picks among `rows`, by tier and then by rank."""
    assert indexes.space
    photo_columns = indexes.photos.table.take(rows)
    columns = {
        "photo_id": photo_columns["photo_id"],
        "owner": photo_columns["owner"],
        "tags": pa.nulls(len(rows), pa.list_(pa.string())),  # They would only train concepts, which takes too long.
        "signal": photo_columns[indexes.signal_name] if indexes.signal_name else pa.nulls(len(rows)),
    }
    table = pa.table(columns | indexes.features.read_columns(rows))
    photos = FeatureSet.from_arrow(indexes.space, table, indexes.settings.seed)
    context = TopicContext("search", indexes.attractiveness_model, parent_is_final=True)
    selection = summarize_collection(photos, context, indexes.settings, count if tiers[0] == tiers[-1] else len(rows))
    index_by_id = {photo_id: index for index, photo_id in enumerate(columns["photo_id"].to_pylist())}
    indices = np.array([index_by_id[pick.photo_id] for pick in selection.picks] if selection else [], int)
    return rows[indices[np.argsort(tiers[indices], kind="stable")]]
