"""Selection in two passes: the fast encoder ranks every image, and the default encoder only a shortlist.

The shortlist does not depend on pins, and on `-n` and bans only in steps, so a rerun finds its features in the cache.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from photogist.array_types import BoolArray, FloatArray, IntArray
from photogist.errors import PhotogistError
from photogist.features.feature_set import FeatureSet
from photogist.features.model_cache import get_model_digest, is_model_available
from photogist.numerics.vectors import normalize_rows
from photogist.scoring.attractiveness import compute_appeal
from photogist.selection.analysis import TopicContext, find_banned_photos
from photogist.selection.filters import compute_blur_penalties
from photogist.selection.inventory import Inventory, build_inventory
from photogist.selection.summary import Selection, summarize_collection
from photogist.settings import Settings
from photogist.settings.features import DEFAULT_MODELS
from photogist.sources.rows import PhotoRow

logger = logging.getLogger(__name__)

MIN_SHORTLIST_SIZE = 500
MIN_PHOTOS_PER_PICK = 5
LARGE_IMAGE_COUNT = 2500  # From here on, the shortlist is twice as long.
MAX_SHORTLIST_FRACTION = 0.6  # Above this, two passes save no time.
SAMPLE_FRACTION = 0.4  # Of the shortlist. It shows what is typical, whatever the fast encoder misjudges.
STRATUM_SIZE = 5  # Shortlisted photos per pick of the first pass.
_BATCH_SIZE = 4096


@dataclass(frozen=True)
class TwoPassPlan:
    shortlist_size: int
    first_pass_settings: Settings


def plan_two_passes(image_rows: Sequence[PhotoRow], pick_count: int, settings: Settings) -> TwoPassPlan | None:
    """Return the plan for `pick_count` picks, or None if the encoder of `settings` is to see all of `image_rows`."""
    features, shortlist_size = (
        settings.features,
        get_shortlist_size(len(image_rows), pick_count + len(settings.selection.ban)),
    )
    if (
        shortlist_size > MAX_SHORTLIST_FRACTION * len(image_rows)
        or (features.set, features.encoder) != ("learned", "default")
        or settings.attractiveness.prior  # Its coefficients need not cover the fast encoder.
        or settings.selection.strategy != "combined"  # The papers' strategies run as published.
        or any(row.embedding for row in image_rows)
    ):
        return None
    fast_features = msgspec.structs.replace(features, encoder="fast", model=None)
    if features.model not in (None, DEFAULT_MODELS["default"]) and not is_model_available(fast_features):
        return None  # A user who supplies the weights expects no download.
    try:
        get_model_digest(fast_features)
    except PhotogistError as error:
        logger.debug("The fast encoder is unavailable: %s", error)
        logger.warning(
            "The fast encoder's weights are unavailable, so the default encoder sees all %s images. "
            "Pass --no-shortlist to skip the download.",
            f"{len(image_rows):,}",
        )
        return None
    return TwoPassPlan(shortlist_size, msgspec.structs.replace(settings, features=fast_features))


def get_shortlist_size(image_count: int, pick_count: int) -> int:
    size = MIN_SHORTLIST_SIZE * (2 if image_count >= LARGE_IMAGE_COUNT else 1)
    while size < MIN_PHOTOS_PER_PICK * pick_count:
        size *= 2
    return size


def select_in_two_passes(
    photos: FeatureSet,
    copy_indices: IntArray,
    encode_photos: Callable[[Sequence[str]], FeatureSet],
    create_context: Callable[[FeatureSet], TopicContext],
    settings: Settings,
    pick_count: int,
    shortlist_size: int,
) -> tuple[Selection | None, Inventory]:
    """Return the selection from a shortlist of `photos`, and the inventory of all of them.

    `photos` has the fast encoder's features, and `encode_photos` returns the default encoder's for some of their ids.
    The near-duplicates `copy_indices` are shortlisted last.
    """
    first_selection_settings = msgspec.structs.replace(settings.selection, pin=(), ban=(), shortlist=2 * shortlist_size)
    first_settings = msgspec.structs.replace(settings, selection=first_selection_settings)
    first_selection = summarize_collection(
        photos, create_context(photos), first_settings, shortlist_size // STRATUM_SIZE
    )
    screening_reasons = build_inventory(photos, first_selection).screening_reasons
    is_candidate = ~screening_reasons.astype(bool)
    is_candidate[copy_indices] = False
    priorities = _compute_priorities(first_selection, is_candidate, int(SAMPLE_FRACTION * shortlist_size))
    is_shortlisted = photos.match_ids(settings.selection.pin)
    is_shortlisted[np.argsort(priorities, kind="stable")[:shortlist_size]] = True

    shortlist = encode_photos(photos.photo_ids[is_shortlisted].tolist())
    is_banned = find_banned_photos(photos, settings)  # The shortlist can lack the original of a banned copy.
    selection_settings = msgspec.structs.replace(settings.selection, ban=tuple(photos.photo_ids[is_banned]))
    context = replace(create_context(shortlist), bans_include_copies=True)
    selection = summarize_collection(
        shortlist, context, msgspec.structs.replace(settings, selection=selection_settings), pick_count
    )
    shortlist_inventory = build_inventory(shortlist, selection)

    screening_reasons[is_banned] = "banned"
    represented_by = np.full(len(photos), None)
    if selection:
        is_represented = ~screening_reasons.astype(bool)
        picks = photos[photos.match_ids([pick.photo_id for pick in selection.picks])]
        represented_by[is_represented] = picks.photo_ids[_find_nearest(photos, picks)[is_represented]]
    # Both feature sets are sorted by the same hash of the ids, so their rows are aligned.
    represented_by[is_shortlisted] = shortlist_inventory.represented_by
    screening_reasons[is_shortlisted] = shortlist_inventory.screening_reasons
    return selection, Inventory(represented_by, screening_reasons)


def _compute_priorities(selection: Selection | None, is_candidate: BoolArray, sample_size: int) -> FloatArray:
    """Return a sort key per photo of the first pass: a random sample and the picks, then the best of each stratum.

    A stratum is the candidates that one pick represents. Each contributes the same fraction of its photos, so that
    the shortlist has the subjects of the collection in their proportions.
    """
    priorities = np.ones(len(is_candidate))
    if selection:
        analysis = selection.analysis
        appeal = compute_appeal(analysis.attractiveness, analysis.photos.signal)
        order = np.lexsort(
            (compute_blur_penalties(analysis.photos.handcrafted) - appeal, selection.representative_ranks)
        )
        order = order[is_candidate[analysis.input_indices[order]]]
        strata = selection.representative_ranks[order]
        ranks_in_stratum = np.arange(len(order)) - np.searchsorted(strata, strata)
        priorities[analysis.input_indices[order]] = ranks_in_stratum / np.bincount(strata)[strata]
        priorities[analysis.input_indices[selection.pick_indices]] = -1
    priorities[np.flatnonzero(is_candidate)[:sample_size]] = -1  # The rows of a feature set are in random order.
    return priorities


def _find_nearest(photos: FeatureSet, targets: FeatureSet) -> IntArray:
    """Return the index of the row of `targets` whose embedding has the highest cosine with that of each of `photos`."""
    target_vectors, starts = normalize_rows(targets.embedding).T, range(0, len(photos), _BATCH_SIZE)
    batches = (photos.embedding[start : start + _BATCH_SIZE].astype(np.float32) for start in starts)
    return np.concatenate([(batch @ target_vectors).argmax(axis=1) for batch in batches])
