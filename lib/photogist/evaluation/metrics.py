"""The metrics of docs/evaluation.md, their means and confidence intervals. Photos are identified by row index."""

from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import asdict, dataclass, replace

import numpy as np
from scipy import stats

from photogist.array_types import FloatArray, IntArray

# A reference summary as {row index: position}. Positions start at 1, and are all 1 if the summary is unordered.
Reference = dict[int, int]

METRICS = ("mu", "redundancy", "concept_recall", "relevance", "rating_quantile", "rating_correlation")
CONFIDENCE_LEVEL = 0.95
MEAN_COLLECTION = "mean"


@dataclass(frozen=True)
class Score:
    """One row of `evaluation.csv`. A metric is None if it is undefined or has no ground truth.

    A margin is half the width of the metric's confidence interval: over subsets in a collection's row, and over
    collections in the mean of several. It is None for a single run.
    """

    collection: str
    method: str
    size: int
    mu: float | None = None
    redundancy: float | None = None
    concept_recall: float | None = None
    relevance: float | None = None
    rating_quantile: float | None = None
    rating_correlation: float | None = None
    subset_size: int | None = None  # None for the whole collection.
    mu_margin: float | None = None
    redundancy_margin: float | None = None
    concept_recall_margin: float | None = None
    relevance_margin: float | None = None
    rating_quantile_margin: float | None = None
    rating_correlation_margin: float | None = None

    @property
    def metrics(self) -> dict[str, float | None]:
        return {name: vars(self)[name] for name in METRICS}

    @property
    def margins(self) -> dict[str, float | None]:
        return {name: vars(self)[f"{name}_margin"] for name in METRICS}


def compute_pool_weights(references: Sequence[Reference], photo_count: int) -> IntArray:
    """Return each photo's weight, the number of pools worse than its pool. Equal summary values form a pool."""
    omitted_position = max((position for reference in references for position in reference.values()), default=0) + 2
    summary_values = np.full(photo_count, omitted_position * len(references))
    for reference in references:
        for row_index, position in reference.items():
            summary_values[row_index] += position - omitted_position
    return np.unique(-summary_values, return_inverse=True)[1]


def compute_mu(pick_indices: Sequence[int], weights: IntArray, size: int) -> float:
    """Return the weight of `pick_indices` over the maximum for `size` photos, so that a short summary scores lower."""
    max_weight = np.sort(weights)[-size:].sum()
    return float(weights[list(pick_indices)].sum() / max_weight) if max_weight else 0.0


def compute_redundancy(pick_indices: Sequence[int], unit_vectors: FloatArray) -> float | None:
    """Return the mean cosine from each pick to its nearest other pick, or None for fewer than two `pick_indices`."""
    if len(pick_indices) < 2:
        return None
    cosines = unit_vectors[list(pick_indices)] @ unit_vectors[list(pick_indices)].T
    np.fill_diagonal(cosines, -1)
    return float(cosines.max(axis=1).mean())


def compute_concept_recall(pick_indices: Sequence[int], labels: Sequence[Set[str]]) -> float:
    """Return the fraction of the classes in `labels` that occur at `pick_indices`."""
    return len(set[str]().union(*(labels[index] for index in pick_indices))) / len(set[str]().union(*labels))


def compute_relevance(pick_indices: Sequence[int], labels: Sequence[Set[str]], subject: str) -> float:
    """Return the fraction of `pick_indices` whose `labels` include `subject`."""
    return float(np.mean([subject in labels[index] for index in pick_indices]))


def compute_rating_quantiles(ratings: FloatArray) -> FloatArray:
    """Return the mid-rank quantile of each of `ratings`, so that their mean is 0.5. NaN stays NaN."""
    return (stats.rankdata(ratings, nan_policy="omit") - 0.5) / max(np.count_nonzero(~np.isnan(ratings)), 1)


def compute_rank_correlation(scores: FloatArray, ratings: FloatArray) -> float | None:
    """Return Spearman's correlation over the rows whose rating is not NaN, or None if it is undefined."""
    is_rated = ~np.isnan(ratings)
    if not is_rated.any() or not np.ptp(scores[is_rated]) or not np.ptp(ratings[is_rated]):
        return None
    return float(stats.spearmanr(scores[is_rated], ratings[is_rated]).statistic)


def compute_margin(values: Sequence[float]) -> float | None:
    """Return half the width of Student's confidence interval for the mean of `values`, or None for fewer than two."""
    if len(values) < 2:
        return None
    return float(stats.t.ppf((1 + CONFIDENCE_LEVEL) / 2, len(values) - 1) * np.std(values, ddof=1) / len(values) ** 0.5)


def get_available_metrics(scores: Sequence[Score]) -> list[str]:
    """Return the names of the metrics that have a value in any of `scores`."""
    return [name for name in METRICS if any(score.metrics[name] is not None for score in scores)]


def compute_mean_score(scores: Sequence[Score]) -> Score:
    """Return the first of `scores` with the mean and margin of each metric over all of them, ignoring None."""
    fields = asdict(scores[0])
    for name in METRICS if len(scores) > 1 else ():
        values = [value for score in scores if (value := vars(score)[name]) is not None]
        fields |= {name: float(np.mean(values)) if values else None, f"{name}_margin": compute_margin(values)}
    return Score(**fields)


def compute_method_means(scores: Sequence[Score], collection: str = MEAN_COLLECTION) -> list[Score]:
    """Return the mean of `scores` for each subset size, method and size, under the name `collection`."""
    groups = defaultdict(list)
    for score in scores:
        groups[score.subset_size, score.method, score.size].append(score)
    return [replace(compute_mean_score(group), collection=collection) for group in groups.values()]
