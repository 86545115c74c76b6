"""Filters for blank, blurred and outlying photos, which apply under every strategy."""

import numpy as np

from photogist.array_types import BoolArray, FloatArray
from photogist.features.encoding import TRAITS, RecordArray

MIN_EDGE_STRENGTH = 0.03
MIN_SHADED_FRACTION = 0.002
BLUR_RAMP_START, BLUR_RAMP_END = 0.65, 0.8
MAX_BLUR_PENALTY = 3  # In standard deviations of appeal.

MIN_OUTLIER_SAMPLE_SIZE, MAX_SUPPORT_SAMPLE_SIZE = 8, 640
MIN_MEDIAN_SUPPORT = 0.2  # Below this, the topic is not visually coherent and has no outliers.
MISTAGGED_RATIO, UNCERTAIN_RATIO, OUTLIER_RATIO = 0.5, 0.7, 0.35  # Thresholds on support / median support.


def filter_blank_images(records: RecordArray, is_allowed: BoolArray) -> BoolArray:
    """Return `is_allowed` without blank images and placeholders, unless the collection consists of those."""
    has_edges = is_allowed & (records["strongest_edge"] >= MIN_EDGE_STRENGTH)  # Not a lens cap, wall or gradient.
    is_graphic = has_edges & (records["shading"] < MIN_SHADED_FRACTION)  # Flat colors, as in "photo unavailable".
    is_photograph = has_edges & ~is_graphic
    # A repeated placeholder counts as one graphic, whereas a corpus of logos or drawings has many distinct ones.
    graphic_count = len({layout.tobytes() for layout in records["layout"][is_graphic] // 16})
    return (has_edges if graphic_count > is_photograph.sum() else is_photograph) if has_edges.any() else is_allowed


def compute_blur_penalties(records: RecordArray) -> FloatArray:
    """Return penalties that rise linearly with the blur trait, from 0 at `BLUR_RAMP_START` to `MAX_BLUR_PENALTY`."""
    blur = records["traits"][:, TRAITS.index("blur")].astype(np.float32)
    return MAX_BLUR_PENALTY * ((blur - BLUR_RAMP_START) / (BLUR_RAMP_END - BLUR_RAMP_START)).clip(0, 1)


def compute_support(similarity: FloatArray, is_duplicate: BoolArray, is_tag_topic: bool) -> FloatArray:
    """Return each photo's support relative to the median (n,), or ones if the topic is not visually coherent.

    `similarity` and `is_duplicate` are (n, sample size). A photo's support is its similarity to its k-th nearest
    non-duplicate neighbor, so that neither a few similar outliers nor a photo's duplicates can raise it.
    """
    sample_size, ones = similarity.shape[1], np.ones(len(similarity), np.float32)
    if sample_size < MIN_OUTLIER_SAMPLE_SIZE:
        return ones
    k = 2
    if is_tag_topic:  # k is a quantile, which a part of the sample estimates as well.
        k = max(min(sample_size // 12, 25) * min(sample_size, MAX_SUPPORT_SAMPLE_SIZE) // sample_size, 2)
        sample_size = MAX_SUPPORT_SAMPLE_SIZE
    distinct_similarity = similarity[:, :sample_size].copy()
    distinct_similarity[is_duplicate[:, :sample_size]] = -1
    distinct_similarity.partition(-k, axis=1)
    support = distinct_similarity[:, -k]
    median_support = np.median(support)
    return ones if median_support < MIN_MEDIAN_SUPPORT else support / median_support


def compute_outlier_tiers(support: FloatArray, is_tag_topic: bool) -> list[BoolArray]:
    """Return two masks (n,) of eligible photos in priority order, so that those of low `support` come last.

    If `is_tag_topic`, extreme outliers count as mistagged and are in no tier. Otherwise every photo is in some tier.
    """
    if is_tag_topic:
        return [support >= UNCERTAIN_RATIO, support >= MISTAGGED_RATIO]
    return [support >= OUTLIER_RATIO, np.ones(len(support), bool)]
