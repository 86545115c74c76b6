"""The shortlist: the photos that a strategy selects from, with their similarities, clusters and concepts.

Attractiveness is computed for every candidate. Pairwise quantities are computed only for a shortlist of bounded size:
a stable sample that represents the topic, followed by the remaining candidates with the highest appeal.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from photogist.array_types import BoolArray, FloatArray, IntArray
from photogist.clustering.kernels import DistanceFunction
from photogist.clustering.nystroem import MultiKernelNystroem
from photogist.features.feature_set import CLASSIC_SPACE, FeatureSet
from photogist.numerics.kmeans import compute_cluster_means, find_nearest_centers, fit_kmeans
from photogist.numerics.vectors import compute_softmax, compute_squared_distances, normalize_rows, quantize_rows
from photogist.scoring.concepts import BACKGROUND_CLASS, ConceptClassifier
from photogist.scoring.semantics import compute_semantic_scores
from photogist.selection.near_duplicates import detect_duplicates
from photogist.selection.topic_models import UNSEEN_LABEL

SAMPLE_FRACTION = 0.75
MAX_CLUSTERS = 40
MIN_CONFIDENCE_RATIO = 3  # A reason names a concept only if it is this many times as likely as the second best.
CLUSTER_LOGIT_SCALE = 6.0  # Multiplies the relative distances to the centers when clusters serve as concepts.
_BATCH_SIZE = 4096


@dataclass(frozen=True)
class ShortlistRows:
    """The shortlisted candidates. Every array in this module has one row for each, unless noted."""

    photos: FeatureSet
    candidate_indices: IntArray
    sample_size: int  # The sample is a prefix of this length.
    attractiveness: FloatArray  # The model's margin.
    appeal: FloatArray  # `compute_appeal`, minus the blur penalty.


@dataclass(frozen=True)
class KernelFeatures:
    features: FloatArray  # `MultiKernelNystroem.transform`
    residuals: FloatArray  # `MultiKernelNystroem.compute_residuals`
    candidate_vectors: IntArray  # int8, one row per candidate. Their cosine is the similarity of two photos.


@dataclass(frozen=True)
class Duplicates:
    is_duplicate: BoolArray  # (n, n), True on the diagonal.
    sample_weights: FloatArray  # 1 / duplicate count in the sample, so that a burst counts once; 0 outside it.


@dataclass(frozen=True)
class Clusters:
    sample_labels: IntArray  # The k-means label of each sample row, or `UNSEEN_LABEL`. These define `centers`.
    centers: FloatArray  # One row per cluster.
    labels: IntArray  # The index of the nearest center.
    representativeness: FloatArray


@dataclass(frozen=True)
class ConceptScores:
    semantic_scores: FloatArray
    vectors: FloatArray
    top_names: list[str | None]  # The most likely concept, if it leads by `MIN_CONFIDENCE_RATIO`.
    has_classifier: bool  # If False, the concepts are the clusters.


@dataclass(frozen=True)
class Shortlist(ShortlistRows):
    kernel_features: FloatArray
    cosines: FloatArray  # (n, n), of `KernelFeatures.candidate_vectors`.
    similarity: FloatArray  # (n, n): about 0 for unrelated photos and 1 for identical ones.
    duplicates: Duplicates
    clusters: Clusters
    concepts: ConceptScores


def get_sample_size(candidate_count: int, shortlist_size: int) -> int:
    return candidate_count if candidate_count <= shortlist_size else int(shortlist_size * SAMPLE_FRACTION)


def select_shortlist_rows(
    candidates: FeatureSet, attractiveness: FloatArray, appeal: FloatArray, is_pinned: BoolArray, shortlist_size: int
) -> ShortlistRows:
    """Select the sample, the pinned `candidates`, and the highest `appeal` among the rest up to `shortlist_size`."""
    sample_size = get_sample_size(len(candidates), shortlist_size)
    indices: IntArray = np.arange(sample_size)
    if sample_size < len(candidates):
        appeal_order = sample_size + np.argsort(-appeal[sample_size:], kind="stable")
        top_indices = _interleave_by_owner(appeal_order, candidates.owners)[: shortlist_size - sample_size]
        indices = np.union1d(indices, [*top_indices, *np.flatnonzero(is_pinned)])
    return ShortlistRows(candidates[indices], indices, sample_size, attractiveness[indices], appeal[indices])


def compute_kernel_features(
    candidates: FeatureSet, rows: ShortlistRows, distance_functions: Mapping[str, DistanceFunction]
) -> KernelFeatures:
    """Fit the kernel map to `rows`. In the classic space it also supplies the vectors of all `candidates`."""
    kernel_map = MultiKernelNystroem(rows.photos, distance_functions)
    if candidates.space == CLASSIC_SPACE:
        batches = (candidates[start : start + _BATCH_SIZE] for start in range(0, len(candidates), _BATCH_SIZE))
        candidate_features = np.vstack([kernel_map.transform(batch) for batch in batches])
        features = candidate_features[rows.candidate_indices]
        # If all photos are identical, their centered features are 0. The constant column keeps their cosine at 1.
        vectors = quantize_rows(np.column_stack([candidate_features, np.full(len(candidates), 0.02)]))
    else:
        features, vectors = kernel_map.transform_sample(), candidates.embedding
    return KernelFeatures(features, kernel_map.compute_residuals(features), vectors)


def build_shortlist(
    rows: ShortlistRows,
    kernel: KernelFeatures,
    classifier: ConceptClassifier | None,
    sample_labels: IntArray | None,
    rng: np.random.Generator,
) -> Shortlist:
    """Add similarities, duplicates, clusters and concepts to `rows`. Run k-means if `sample_labels` is None."""
    unit_vectors = normalize_rows(kernel.candidate_vectors[rows.candidate_indices])
    cosines = unit_vectors @ unit_vectors.T
    duplicates = _find_duplicates(rows, cosines)
    if sample_labels is None:
        sample_labels = _cluster_sample(kernel.features[: rows.sample_size], duplicates.sample_weights, rng)
    clusters = _assign_clusters(kernel, sample_labels)
    if classifier:
        concepts = _score_concepts(rows.photos, classifier, duplicates.sample_weights)
    else:
        concepts = _score_clusters_as_concepts(kernel.features, clusters.centers, duplicates.sample_weights)
    return Shortlist(
        photos=rows.photos,
        candidate_indices=rows.candidate_indices,
        sample_size=rows.sample_size,
        attractiveness=rows.attractiveness,
        appeal=rows.appeal,
        kernel_features=kernel.features,
        cosines=cosines,
        similarity=cosines if rows.photos.appearance.size else _rescale_cosines(cosines),
        duplicates=duplicates,
        clusters=clusters,
        concepts=concepts,
    )


def _interleave_by_owner(row_indices: IntArray, owners: IntArray) -> IntArray:
    """Stably reorder `row_indices` round-robin by `owners[row_indices]`, so that no owner fills a prefix."""
    owner_order = np.argsort(owners[row_indices], kind="stable")
    sorted_owners = owners[row_indices][owner_order]
    rank_within_owner = np.empty(len(row_indices), int)
    rank_within_owner[owner_order] = np.arange(len(row_indices)) - np.searchsorted(sorted_owners, sorted_owners)
    return row_indices[np.argsort(rank_within_owner, kind="stable")]


def _find_duplicates(rows: ShortlistRows, cosines: FloatArray) -> Duplicates:
    is_duplicate = detect_duplicates(rows.photos, rows.photos, cosines)
    np.fill_diagonal(is_duplicate, True)
    sample, sample_weights = slice(rows.sample_size), np.zeros(len(cosines), np.float32)
    sample_weights[sample] = 1 / np.count_nonzero(is_duplicate[sample, sample], axis=1)
    return Duplicates(is_duplicate, sample_weights)


def _cluster_sample(sample_features: FloatArray, sample_weights: FloatArray, rng: np.random.Generator) -> IntArray:
    """Return k-means labels for `sample_features`, with k = √(distinct photo count), at most `MAX_CLUSTERS`."""
    cluster_count = min(round(math.sqrt(sample_weights.sum())), MAX_CLUSTERS)
    return find_nearest_centers(sample_features, fit_kmeans(sample_features, cluster_count, rng))[0]


def _assign_clusters(kernel: KernelFeatures, sample_labels: IntArray) -> Clusters:
    unique_labels = np.unique(sample_labels[sample_labels != UNSEEN_LABEL])
    centers = compute_cluster_means(kernel.features[: len(sample_labels)], sample_labels, unique_labels)
    labels, distances = find_nearest_centers(kernel.features, centers)
    return Clusters(sample_labels, centers, labels, representativeness=np.exp(-distances - kernel.residuals))


def _score_concepts(photos: FeatureSet, classifier: ConceptClassifier, sample_weights: FloatArray) -> ConceptScores:
    names, confidences = classifier.predict_confidences(photos)
    is_concept = np.array([name != BACKGROUND_CLASS or not classifier.is_curated for name in names])
    semantic_scores, vectors = compute_semantic_scores(confidences, sample_weights, is_concept)
    return ConceptScores(semantic_scores, vectors, _get_top_names(names, confidences), has_classifier=True)


def _score_clusters_as_concepts(features: FloatArray, centers: FloatArray, sample_weights: FloatArray) -> ConceptScores:
    """Use the clusters at `centers` as unnamed concepts, for a topic that has no classifier."""
    distances = compute_squared_distances(features, centers)
    confidences = compute_softmax(-CLUSTER_LOGIT_SCALE * distances / (distances.mean() + 1e-9))
    semantic_scores, vectors = compute_semantic_scores(confidences, sample_weights, np.ones(len(centers), bool))
    return ConceptScores(semantic_scores, vectors, [None] * len(features), has_classifier=False)


def _get_top_names(names: Sequence[str], confidences: FloatArray) -> list[str | None]:
    """Return the most likely of `names` for each row, or None if it is the background class or is ambiguous."""
    plausible_counts = np.count_nonzero(
        MIN_CONFIDENCE_RATIO * confidences > confidences.max(axis=1, keepdims=True), axis=1
    )
    top_indices = zip(confidences.argmax(axis=1).tolist(), plausible_counts.tolist(), strict=True)
    return [(names[index] or None) if plausible_count == 1 else None for index, plausible_count in top_indices]


def _rescale_cosines(cosines: FloatArray) -> FloatArray:
    """Map the 2nd percentile of `cosines` to 0. Outside the built-in encoders, unrelated images can have 0.5."""
    baseline = np.clip(np.percentile(cosines[:256, :256], 2), 0, 0.99).astype(np.float32)
    return (cosines - baseline) / (1 - baseline)
