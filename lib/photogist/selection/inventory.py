"""The outcome of a selection for each of its input photos."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from photogist.features.feature_set import FeatureSet
from photogist.selection.filters import MIN_EDGE_STRENGTH
from photogist.selection.summary import Selection, get_tier_masks
from photogist.text.documents import find_documents


@dataclass(frozen=True)
class Inventory:
    """Each array has one row per input photo, and exactly one of the two is None in each row."""

    represented_by: NDArray[np.object_]  # The id of the nearest pick. A pick has its own id.
    screening_reasons: NDArray[np.object_]  # `banned`, `blank`, `placeholder`, `document` or `off_topic`.


def build_inventory(photos: FeatureSet, selection: Selection | None) -> Inventory:
    """Return the inventory of `photos`, given the `selection` that `summarize_collection` returned for them."""
    represented_by = np.full(len(photos), None)
    if selection is None:
        return Inventory(represented_by, np.full(len(photos), "banned", object))
    analysis = selection.analysis
    pick_rows = analysis.input_indices[selection.pick_indices]
    has_edges = photos.handcrafted["strongest_edge"] >= MIN_EDGE_STRENGTH
    screening_reasons = np.where(has_edges, "placeholder", "blank").astype(object)
    screening_reasons[analysis.input_indices] = None
    is_in_tier = np.any(get_tier_masks(analysis, selection.strategy), axis=0)
    screening_reasons[analysis.input_indices[analysis.shortlist.candidate_indices[~is_in_tier]]] = "off_topic"
    if analysis.text_space:
        is_demoted = selection.strategy == "combined" and analysis.relevance.demotes_documents
        is_document = find_documents(analysis.text_space, photos.embedding, photos.appearance)
        screening_reasons[is_document & (is_demoted | (screening_reasons == "placeholder"))] = "document"
    screening_reasons[analysis.is_banned] = "banned"
    screening_reasons[pick_rows] = None
    represented_by[analysis.input_indices] = photos.photo_ids[pick_rows[selection.representative_ranks - 1]]
    represented_by[screening_reasons.astype(bool)] = None
    return Inventory(represented_by, screening_reasons)
