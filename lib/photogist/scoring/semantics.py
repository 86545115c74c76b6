"""The semantic score: how well a photo's concepts represent its collection (docs/method.md, "Semantics")."""

import numpy as np

from photogist.array_types import BoolArray, FloatArray
from photogist.numerics.vectors import normalize_rows


def compute_semantic_scores(
    confidences: FloatArray, sample_weights: FloatArray, is_concept: BoolArray
) -> tuple[FloatArray, FloatArray]:
    """Return each photo's weighted mean cosine to the collection (n,), and the concept vectors (n, c).

    `confidences` is (n, c) and `sample_weights` is (n,). A column where `is_concept` is False is zeroed after
    normalization, so a photo that matches no concept scores 0.
    """
    totals = sample_weights @ confidences
    frequencies = np.where(is_concept, totals, totals[is_concept].mean()) / totals.sum()
    vectors = normalize_rows(confidences * frequencies) * is_concept
    return vectors @ (sample_weights @ vectors) / sample_weights.sum(), vectors
