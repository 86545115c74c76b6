"""What each term of `combined` adds, and its μ with weights chosen on other albums: tables in docs/evaluation.md.

python benchmarks/quality_parts.py ALBUMS.csv SUMMARIES.csv CONCEPTS.csv [section.key=value ...]

ALBUMS has an `album` column and CONCEPTS a `labels` column. Each album is scored with a prior fitted on the others.
"""

import itertools
import sys
from collections.abc import Iterator, Sequence

import numpy as np

from photogist.array_types import FloatArray
from photogist.evaluation.datasets import EvaluationSet, get_held_out_prior, load_evaluation_sets, sample_subsets
from photogist.evaluation.methods import create_evaluation_context, get_default_size, score_summaries
from photogist.evaluation.metrics import Score, compute_margin
from photogist.numerics.vectors import normalize_rows
from photogist.scoring.prior import load_prior
from photogist.selection.analysis import TopicAnalysis, analyze_topic
from photogist.selection.combined import DEFAULT_WEIGHTS, CombinedWeights, generate_combined_scores
from photogist.selection.occasions import SECONDS_PER_DAY
from photogist.selection.summary import select_representatives
from photogist.settings import Settings
from photogist.settings.loader import load_settings

ALBUM_SUBSET_SIZE, CONCEPT_SUBSET_SIZE, SUBSET_COUNT = 70, 150, 20
DAY_SUMMARY_SIZE = 20
ABLATIONS = {
    "default": DEFAULT_WEIGHTS,
    "no similarity penalty": CombinedWeights(similarity=0, album_similarity=0),
    "no day penalty": CombinedWeights(day=0),
    "no location penalty": CombinedWeights(location=0),
    "no burst penalty": CombinedWeights(burst=0),
    "no names in the cosines": CombinedWeights(names=0),
    "coverage weight 0": CombinedWeights(coverage=0),
    "coverage weight 1": CombinedWeights(coverage=1),
}
WEIGHT_GRID = [
    CombinedWeights(album_similarity=similarity, day=day)
    for similarity, day in itertools.product((0.5, 0.75, 1, 1.25, 1.5, 2), (0.004, 0.007, 0.012))
]
MIN_DAY_FRACTION, MAX_REDUNDANCY = 0.95, 0.455  # The latter is that of the references, on subsets of this size.

Case = tuple[EvaluationSet, TopicAnalysis, int]  # A subset, its analysis and the summary size.


def analyze_subsets(collections: Sequence[EvaluationSet], subset_size: int, settings: Settings) -> Iterator[Case]:
    for collection in collections:
        prior = get_held_out_prior(load_prior(None), collection, collections)
        context, size = create_evaluation_context(collection, prior), get_default_size(collection)
        for subset in sample_subsets(collection, subset_size, SUBSET_COUNT, settings.seed):
            analysis = analyze_topic(subset.photos, context, settings, size)
            assert analysis
            yield subset, analysis, size


def score_weights(case: Case, weights: CombinedWeights, settings: Settings) -> tuple[Score, float]:
    """Return the score of `weights` on `case`, and the fraction of its days that `DAY_SUMMARY_SIZE` picks show."""
    subset, analysis, size = case
    score_generator = generate_combined_scores(analysis, weights)
    selection = select_representatives(analysis, settings.selection, max(size, DAY_SUMMARY_SIZE), score_generator)
    rows, days = analysis.input_indices[selection.pick_indices], subset.photos.capture_times // SECONDS_PER_DAY
    score = score_summaries(subset, "combined", size, [rows[:size].tolist()], normalize_rows(subset.photos.embedding))
    return score, len(np.unique(days[rows[:DAY_SUMMARY_SIZE]])) / len(np.unique(days))


def format_mean(values: FloatArray) -> str:
    return f"{np.mean(values):.3f} ± {compute_margin(values.tolist()):.3f}"


def main(albums_path: str, summaries_path: str, concepts_path: str, *overrides: str) -> None:
    settings = load_settings(None, overrides)
    albums = load_evaluation_sets(albums_path, settings, summaries_path, group="album")
    album_cases = list(analyze_subsets(albums, ALBUM_SUBSET_SIZE, settings))
    concept_sets = load_evaluation_sets(concepts_path, settings, labels="labels", use_tags=False)
    concept_cases = list(analyze_subsets(concept_sets, CONCEPT_SUBSET_SIZE, settings))

    def measure_albums(weights: CombinedWeights) -> FloatArray:
        """Return μ, redundancy and the fraction of days, shape (albums, subsets, 3)."""
        results = (score_weights(case, weights, settings) for case in album_cases)
        return np.array([(score.mu, score.redundancy, days) for score, days in results]).reshape(len(albums), -1, 3)

    print("| Variant | μ | Redundancy | Days | Recall |\n" + "| --- " * 5 + "|")
    for name, weights in ABLATIONS.items():
        recalls = np.array([score_weights(case, weights, settings)[0].concept_recall for case in concept_cases])
        print(f"| {name} |", " | ".join(map(format_mean, [*measure_albums(weights).mean(axis=0).T, recalls])), "|")

    grid_results, held_out_results = np.array(list(map(measure_albums, WEIGHT_GRID))), []
    for album_index, album in enumerate(albums):
        mu, redundancy, days = np.delete(grid_results, album_index, axis=1).mean(axis=(1, 2)).T
        # A point that breaks a constraint is chosen only if all do.
        best_index = int(np.argmax(mu - (redundancy > MAX_REDUNDANCY) - (days < MIN_DAY_FRACTION)))
        held_out_results.append(grid_results[best_index, album_index])
        print(f"{album.name}: {WEIGHT_GRID[best_index]}", *map(format_mean, held_out_results[-1].T), sep="; ")
    print("Held-out μ, redundancy and days:", "; ".join(map(format_mean, np.mean(held_out_results, axis=0).T)))


if __name__ == "__main__":
    main(*sys.argv[1:])
