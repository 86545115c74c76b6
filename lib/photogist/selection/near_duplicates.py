"""Detection of near-duplicates: bursts, and resized, recompressed, grayscale or lightly cropped copies.

The relation is pairwise and is not closed transitively, so a chain of similar photos cannot link dissimilar ones.
"""

from typing import NamedTuple

import numpy as np

from photogist.array_types import BoolArray, FloatArray, IntArray
from photogist.features.encoding import TRAITS
from photogist.features.feature_set import CLASSIC_SPACE, PRECOMPUTED_SPACE, FeatureSet
from photogist.numerics.vectors import normalize_rows
from photogist.selection.copy_descriptors import CopyDescriptors
from photogist.text.documents import find_documents
from photogist.text.space import load_text_space


class DuplicateRule(NamedTuple):
    """A pair's score is the weighted sum of −log(1 − similarity) over four similarities."""

    embedding_weight: float
    layout_weight: float
    color_weight: float
    texture_weight: float
    min_score: float
    min_conclusive_cosine: float  # A higher cosine is a copy at any score, such as a mirrored one.


# The weights are rounded from logistic regressions on planted copies (docs/summarize.md, "Near-duplicates").
MODEL_RULE = DuplicateRule(1.15, 2.2, 1.8, 1.1, min_score=19.7, min_conclusive_cosine=0.95)
HANDCRAFTED_RULE = DuplicateRule(0, 2.7, 2.0, 1.55, min_score=22.0, min_conclusive_cosine=np.inf)
# Added to each distance before the logarithm, so that no single similarity decides a pair.
EMBEDDING_NOISE, LAYOUT_NOISE, HISTOGRAM_NOISE = 0.02, 0.01, 0.002
# Grayscale hides the colors, so they count as neither equal nor different.
ONE_GRAYSCALE_COLOR_SIMILARITY, MAX_GRAYSCALE_COLOR_SIMILARITY = 0.96, 0.99
MIN_DOCUMENT_CORRELATION = 0.995  # Different documents can have equal colors, textures and embeddings.

# A pair is scored if its layouts correlate as they are, or if its histograms and embeddings are similar.
MIN_UNCROPPED_CORRELATION, MIN_UNCROPPED_COSINE = 0.9, 0.3
MIN_CROPPED_CORRELATION, MIN_CROPPED_COSINE, MIN_CROPPED_HISTOGRAM_SIMILARITY = 0.1, 0.6, 0.975

MIN_TYPICAL_COSINE, MIN_TYPICAL_CLASSIC_COSINE = 0.7, 0.55
BLUR_TOLERANCE = 0.06
_BLOCK_SIZE = 256


def detect_duplicates(left: FeatureSet, right: FeatureSet, cosines: FloatArray) -> BoolArray:
    """Return the mask of near-duplicate pairs, given the `cosines` of their vectors, shape (len(left), len(right)).

    The classic space has no embedding, so there `cosines` is not read.
    """
    is_symmetric = left is right
    is_duplicate = np.zeros(cosines.shape, bool)
    right_descriptors = CopyDescriptors(right.handcrafted)
    left_descriptors = right_descriptors if is_symmetric else CopyDescriptors(left.handcrafted)
    for start in range(0, len(left), _BLOCK_SIZE):
        row_range, column_range = slice(start, start + _BLOCK_SIZE), slice(start if is_symmetric else 0, None)
        is_candidate = _find_candidate_pairs(
            left.space, left_descriptors, right_descriptors, cosines, row_range, column_range
        )
        if is_symmetric:
            np.fill_diagonal(is_candidate, False)
        # Scoring all rows and columns that have a candidate is cheap both if few pairs are and if all pairs are.
        rows, columns = np.flatnonzero(is_candidate.any(axis=1)), np.flatnonzero(is_candidate.any(axis=0))
        if len(rows):
            is_candidate = is_candidate[np.ix_(rows, columns)]
            rows, columns = rows + row_range.start, columns + column_range.start
            is_candidate &= _compare_all(left[rows], right[columns], cosines[np.ix_(rows, columns)])
            is_duplicate[np.ix_(rows, columns)] = is_candidate
            if is_symmetric:
                is_duplicate[np.ix_(columns, rows)] = is_candidate.T
    if is_symmetric:
        np.fill_diagonal(is_duplicate, True)
    return is_duplicate


def compare_pairs(left: FeatureSet, right: FeatureSet) -> tuple[BoolArray, FloatArray]:
    """Return whether each row of `left` is a near-duplicate of that row of `right`, and their layout correlation."""
    cosines = np.vecdot(normalize_rows(left.embedding), normalize_rows(right.embedding))
    descriptors = CopyDescriptors(left.handcrafted[:, None]), CopyDescriptors(right.handcrafted[:, None])
    is_document_pair = (_find_documents(left) & _find_documents(right))[:, None, None]
    is_duplicate, correlations = _compare_descriptors(
        left.space, *descriptors, cosines[:, None, None], is_document_pair
    )
    return is_duplicate.ravel(), correlations.ravel()


def prefilter_duplicates(space: str, cosines: FloatArray) -> BoolArray:
    """Return the mask of `cosines` in the range of near-duplicates. Only some grayscale copies are below it."""
    return cosines > (MIN_TYPICAL_CLASSIC_COSINE if space == CLASSIC_SPACE else MIN_TYPICAL_COSINE)


def rank_duplicates(duplicates: FeatureSet, group_ids: IntArray | None = None) -> IntArray:
    """Return the indices of `duplicates`, best first: in focus, in color, then by resolution, signal and file size.

    Focus is relative to the sharpest photo with the same one of `group_ids`. By default, all are one group.
    """
    blur = duplicates.handcrafted["traits"][:, TRAITS.index("blur")].astype(np.float32)
    group_ids = np.zeros(len(duplicates), int) if group_ids is None else group_ids
    min_blur = np.full(group_ids.max(initial=0) + 1, np.inf, np.float32)
    np.minimum.at(min_blur, group_ids, blur)
    is_blurred, signal = blur > min_blur[group_ids] + BLUR_TOLERANCE, np.nan_to_num(duplicates.signal)
    is_grayscale = CopyDescriptors(duplicates.handcrafted).is_grayscale
    return np.lexsort((-duplicates.byte_counts, -signal, -duplicates.pixel_counts, is_grayscale, is_blurred))


def _compare_all(left: FeatureSet, right: FeatureSet, cosines: FloatArray) -> BoolArray:
    descriptors = CopyDescriptors(left.handcrafted), CopyDescriptors(right.handcrafted)
    is_document_pair = np.outer(_find_documents(left), _find_documents(right))
    return _compare_descriptors(left.space, *descriptors, cosines, is_document_pair)[0]


def _compare_descriptors(
    space: str, left: CopyDescriptors, right: CopyDescriptors, cosines: FloatArray, is_document_pair: BoolArray
) -> tuple[BoolArray, FloatArray]:
    """Return whether each pair is a near-duplicate, and its layout correlation under the best crop.

    The shapes are those of a matrix product: (..., n) for `left`, (..., m) for `right`, and (..., n, m) for the rest.
    """
    correlations = left.layout @ right.layout.mT
    is_different_document = is_document_pair & (correlations < MIN_DOCUMENT_CORRELATION)
    np.maximum(correlations, (left.cropped_layouts @ right.layout.mT).max(axis=0), out=correlations)
    np.maximum(correlations, (left.layout @ right.cropped_layouts.mT).max(axis=0), out=correlations)

    color_similarities = left.color @ right.color.mT
    is_left_gray, is_right_gray = left.is_grayscale[..., None], right.is_grayscale[..., None, :]
    color_similarities.clip(
        max=MAX_GRAYSCALE_COLOR_SIMILARITY, out=color_similarities, where=is_left_gray & is_right_gray
    )
    color_similarities[is_left_gray != is_right_gray] = ONE_GRAYSCALE_COLOR_SIMILARITY

    rule = _get_rule(space)
    scores = (
        -rule.embedding_weight * np.log(1 + EMBEDDING_NOISE - cosines)
        - rule.layout_weight * np.log(1 + LAYOUT_NOISE - correlations)
        - rule.color_weight * np.log(1 + HISTOGRAM_NOISE - color_similarities)
        - rule.texture_weight * np.log(1 + HISTOGRAM_NOISE - left.texture @ right.texture.mT)
    )
    return ((scores > rule.min_score) | (cosines > rule.min_conclusive_cosine)) & ~is_different_document, correlations


def _find_documents(photos: FeatureSet) -> BoolArray:
    """Return the mask of mostly white images and, in a space that has a text space, of screenshots and receipts."""
    is_page = CopyDescriptors(photos.handcrafted).is_page
    text_space = load_text_space(photos.space)
    return is_page | find_documents(text_space, photos.embedding, photos.appearance) if text_space else is_page


def _get_rule(space: str) -> DuplicateRule:
    """The cosines of a source's own embeddings are not calibrated, so they only exclude pairs."""
    return HANDCRAFTED_RULE if space.startswith((CLASSIC_SPACE, PRECOMPUTED_SPACE)) else MODEL_RULE


def _find_candidate_pairs(
    space: str, left: CopyDescriptors, right: CopyDescriptors, cosines: FloatArray, rows: slice, columns: slice
) -> BoolArray:
    """Return the mask of the pairs of `rows` and `columns` that are worth scoring."""
    can_be_cropped = left.histograms[rows] @ right.histograms[columns].T > MIN_CROPPED_HISTOGRAM_SIMILARITY
    correlations = left.layout[rows] @ right.layout[columns].T
    can_be_cropped &= correlations > MIN_CROPPED_CORRELATION
    can_be_uncropped = correlations > MIN_UNCROPPED_CORRELATION
    if space != CLASSIC_SPACE:
        can_be_cropped &= cosines[rows, columns] > MIN_CROPPED_COSINE
        can_be_uncropped &= cosines[rows, columns] > MIN_UNCROPPED_COSINE
        can_be_uncropped |= cosines[rows, columns] > _get_rule(space).min_conclusive_cosine
    return can_be_cropped | can_be_uncropped
