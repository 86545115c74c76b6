"""The scores of every strategy, each baseline and the references on one collection."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

import msgspec
import numpy as np

from photogist.array_types import FloatArray
from photogist.errors import UsageError
from photogist.evaluation.baselines import argsort_descending, compute_baseline_rankings
from photogist.evaluation.datasets import EvaluationSet
from photogist.evaluation.metrics import (
    Score,
    compute_concept_recall,
    compute_mu,
    compute_pool_weights,
    compute_rank_correlation,
    compute_rating_quantiles,
    compute_redundancy,
    compute_relevance,
)
from photogist.features.feature_set import CLASSIC_SPACE
from photogist.numerics.vectors import normalize_rows
from photogist.scoring.ontology import Concept
from photogist.scoring.prior import Prior
from photogist.selection.analysis import TopicAnalysis, TopicContext, analyze_topic
from photogist.selection.summary import select_representatives
from photogist.settings import Settings
from photogist.settings.selection import Strategy
from photogist.topic_constants import CORPUS_TOPIC

DEFAULT_SIZE = 10
RANDOM_SUMMARY_COUNT = 500
REFERENCE_SHUFFLE_COUNT = 20

Summaries = Sequence[Sequence[int]]  # Each summary is a list of row indices.


def get_default_size(evaluation_set: EvaluationSet) -> int:
    """Return the median reference length of `evaluation_set`, else its class count, else `DEFAULT_SIZE`."""
    if evaluation_set.references:
        return round(float(np.median(evaluation_set.reference_lengths)))
    if evaluation_set.labels and not evaluation_set.subject:
        return len(set[str]().union(*evaluation_set.labels))
    return DEFAULT_SIZE


def create_evaluation_context(
    evaluation_set: EvaluationSet, prior: Prior, ontology: Concept | None = None
) -> TopicContext:
    parent_model, subject = prior.get_model(evaluation_set.photos), evaluation_set.subject
    context = TopicContext(CORPUS_TOPIC, parent_model, evaluation_set.threshold, evaluation_set.signal, ontology)
    return replace(context, is_tag_topic=True, label=subject) if subject else context


def score_methods(
    evaluation_set: EvaluationSet, context: TopicContext, sizes: Sequence[int], settings: Settings
) -> Iterator[Score]:
    """Yield the score at each of `sizes` of each strategy, each baseline and the references."""
    photos, analysis = evaluation_set.photos, analyze_topic(evaluation_set.photos, context, settings, max(sizes))
    if analysis is None:
        raise UsageError(f"selection.ban excludes every photo of the collection {evaluation_set.name!r}.")
    vectors = photos.embedding
    if photos.space == CLASSIC_SPACE:  # There is no embedding, so redundancy is measured in the kernel feature space.
        vectors = np.zeros((len(photos), analysis.vectors.shape[1]), np.int8)
        vectors[analysis.input_indices] = analysis.vectors
    unit_vectors, correlation = normalize_rows(vectors), None
    if evaluation_set.ratings is not None:
        correlation = compute_rank_correlation(analysis.attractiveness, evaluation_set.ratings[analysis.input_indices])
    for size in sizes:
        rng = np.random.default_rng(settings.seed)
        for method, summaries in _run_methods(evaluation_set, analysis, size, settings, rng).items():
            score = score_summaries(evaluation_set, method, size, summaries, unit_vectors)
            yield replace(score, rating_correlation=correlation) if method == "attractiveness only" else score
        if reference_metrics := list(_measure_references(evaluation_set, size, unit_vectors, rng)):
            yield _average_metrics(evaluation_set.name, "people", size, reference_metrics)


def score_summaries(
    evaluation_set: EvaluationSet, method: str, size: int, summaries: Summaries, unit_vectors: FloatArray
) -> Score:
    """Return the mean score of `summaries`. `unit_vectors` (n, d) define redundancy."""
    metrics = list(_measure_summaries(evaluation_set, size, summaries, unit_vectors))
    return _average_metrics(evaluation_set.name, method, size, metrics)


def _run_methods(
    evaluation_set: EvaluationSet, analysis: TopicAnalysis, size: int, settings: Settings, rng: np.random.Generator
) -> dict[str, Summaries]:
    photos, summaries = evaluation_set.photos, dict[str, Summaries]()
    for strategy in get_args(Strategy):
        selection = select_representatives(
            analysis, msgspec.structs.replace(settings.selection, strategy=strategy), size
        )
        summaries[strategy] = [analysis.input_indices[selection.pick_indices].tolist()]
    summaries["random"] = [rng.permutation(len(photos))[:size].tolist() for _ in range(RANDOM_SUMMARY_COUNT)]
    if not np.isnan(photos.signal).all():
        summaries["most faved"] = [argsort_descending(photos.signal)[:size].tolist()]
    for method, ranking in compute_baseline_rankings(analysis.shortlist, size).items():
        summaries[method] = [analysis.input_indices[analysis.shortlist.candidate_indices[ranking[:size]]].tolist()]
    return summaries


def _measure_summaries(
    evaluation_set: EvaluationSet, size: int, summaries: Summaries, unit_vectors: FloatArray
) -> Iterator[dict[str, float | None]]:
    """Yield the metrics that `evaluation_set` has ground truth for, by name, for each of `summaries`."""
    labels, subject, ratings = evaluation_set.labels, evaluation_set.subject, evaluation_set.ratings
    weights = compute_pool_weights(evaluation_set.references, len(evaluation_set.photos))
    quantiles = None if ratings is None else compute_rating_quantiles(ratings)
    for pick_indices in summaries:
        metrics = {"redundancy": compute_redundancy(pick_indices, unit_vectors)}
        if evaluation_set.references:
            metrics["mu"] = compute_mu(pick_indices, weights, size)
        if labels and subject:
            metrics["relevance"] = compute_relevance(pick_indices, labels, subject)
        elif labels:
            metrics["concept_recall"] = compute_concept_recall(pick_indices, labels)
        if quantiles is not None and not np.isnan(pick_quantiles := quantiles[list(pick_indices)]).all():
            metrics["rating_quantile"] = float(np.nanmean(pick_quantiles))
        yield metrics


def _measure_references(
    evaluation_set: EvaluationSet, size: int, unit_vectors: FloatArray, rng: np.random.Generator
) -> Iterator[dict[str, float | None]]:
    """Yield leave-one-out metrics of each reference, truncated to `size` by position with ties broken at random."""
    for index, reference in enumerate(evaluation_set.references):
        remaining_references = evaluation_set.references[:index] + evaluation_set.references[index + 1 :]
        if remaining_references and evaluation_set.reference_lengths[index] >= size:
            permutations = (rng.permutation(list(reference)).tolist() for _ in range(REFERENCE_SHUFFLE_COUNT))
            summaries = [sorted(permutation, key=reference.__getitem__)[:size] for permutation in permutations]
            leave_one_out_set = replace(evaluation_set, references=remaining_references, reference_lengths=[])
            yield from _measure_summaries(leave_one_out_set, len(summaries[0]), summaries, unit_vectors)


def _average_metrics(collection: str, method: str, size: int, metrics: Sequence[Mapping[str, float | None]]) -> Score:
    values_by_name = defaultdict(list)
    for summary_metrics in metrics:
        for name, value in summary_metrics.items():
            if value is not None:
                values_by_name[name].append(value)
    means: dict[str, Any] = {name: float(np.mean(values)) for name, values in values_by_name.items()}
    return Score(collection, method, size, **means)
