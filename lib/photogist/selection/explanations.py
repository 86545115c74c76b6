"""The text of a pick's `reason` column: the subject if it is certain, and up to two facts about the pick."""

import math
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import islice

import numpy as np

from photogist.array_types import BoolArray, FloatArray, IntArray
from photogist.edits.records import PINNED_REASON
from photogist.selection.analysis import TopicAnalysis
from photogist.selection.occasions import SECONDS_PER_DAY, is_single_trip

OUTLIER_REASON = "An unusual photo."
SIGNAL_UNITS = {"faves": "fave", "views": "view", "rating": "star", "awards": "award tag"}
MAX_FACT_COUNT = 2
MIN_REPORTED_QUANTILE = 0.7
MIN_PHOTOS_FOR_COMPARISON = 10  # With fewer candidates, quantiles and clusters say nothing about a pick.
MIN_GROUP_SIZE = 3


def format_reasons(
    analysis: TopicAnalysis,
    pick_indices: IntArray,
    cluster_ids: IntArray,
    quantiles: FloatArray,
    typical_mask: BoolArray,
    subjects: Sequence[str | None],
) -> list[str]:
    """Return the reason for each of the candidates at `pick_indices`, which are in rank order.

    `cluster_ids` has one row per candidate. The rest have one per pick, and `quantiles` are of attractiveness.
    """
    context, photos = analysis.context, analysis.photos
    can_compare, cluster_sizes = len(photos) >= MIN_PHOTOS_FOR_COMPARISON, np.bincount(cluster_ids).tolist()
    days = photos.capture_times[pick_indices] // SECONDS_PER_DAY
    has_trip_days = _has_trip_days(analysis)
    picked_days, picked_cluster_ids = set[float](), set[int]()

    def generate_facts(day: float, cluster_id: int, quantile: float, signal: float) -> Iterator[str]:
        if context.signal and context.threshold is not None and signal > context.threshold:
            yield f"{signal:,.0f} {SIGNAL_UNITS[context.signal]}{'s' * (signal != 1)}, above average"
        if can_compare and quantile >= MIN_REPORTED_QUANTILE:
            yield f"in the top {math.ceil(100 * (1 - quantile + 1 / len(photos)) - 1e-9)}% for attractiveness"
        if has_trip_days and not math.isnan(day) and day not in picked_days:
            capture_date = date(1970, 1, 1) + timedelta(day)
            yield f"the top pick of {capture_date.day} {capture_date:%B %Y}"
        if can_compare and cluster_id not in picked_cluster_ids and cluster_sizes[cluster_id] >= MIN_GROUP_SIZE:
            yield f"leads {'a' if cluster_id else 'the largest'} group of similar photos"

    reasons: list[str] = []
    columns = (
        days,
        cluster_ids[pick_indices],
        quantiles,
        photos.signal[pick_indices],
        analysis.is_pinned[pick_indices],
        typical_mask,
    )
    for subject, day, cluster_id, quantile, signal, is_pinned, is_typical in zip(
        subjects, *(column.tolist() for column in columns), strict=True
    ):
        facts = "; ".join(islice(generate_facts(day, cluster_id, quantile, signal), MAX_FACT_COUNT))
        facts = facts or ("the top pick" if not reasons else "a typical view" if is_typical else "a different view")
        reason = f"{facts[0].upper()}{facts[1:]}."
        reasons.append(PINNED_REASON if is_pinned else f"{subject}. {reason}" if subject else reason)
        picked_days.add(day)
        picked_cluster_ids.add(cluster_id)
    return reasons


def _has_trip_days(analysis: TopicAnalysis) -> bool:
    """Return whether the shortlist is one trip of several days."""
    photos = analysis.shortlist.photos
    return is_single_trip(photos) and bool(np.nanmax(days := photos.capture_times // SECONDS_PER_DAY) > np.nanmin(days))
