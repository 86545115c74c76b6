"""What the shortlist of `summarize` costs in concept recall and appeal, against encoding every image.

Usage: python -m benchmarks.shortlist WORK LABEL_COLUMN SOURCE [LABEL_COLUMN SOURCE]...

Each trial is a random 80% of a source, without its tags. Appeal is the mean quantile of the picks' scores under the
default encoder's prior. Features are cached in WORK.
"""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from photogist.features.feature_set import FeatureSet, TagLists
from photogist.local.feature_cache import FeatureCache
from photogist.local.loader import create_dataset, read_rows
from photogist.local.two_pass import get_shortlist_size, select_in_two_passes
from photogist.scoring.prior import load_prior
from photogist.selection.analysis import TopicContext
from photogist.selection.duplicate_search import find_duplicates
from photogist.selection.summary import summarize_collection
from photogist.settings import Settings
from photogist.settings.loader import load_settings

TRIAL_COUNT = 12
TRIAL_FRACTION = 0.8
MIN_PICK_COUNT = 10


def compare_methods(
    photos: FeatureSet, fast_photos: FeatureSet, labels: Mapping[str, set[str]], trial_count: int = TRIAL_COUNT
) -> Iterator[str]:
    """Yield the recall and appeal of one pick per label, by method, ± their standard deviation over the trials."""
    label_count = len(set[str]().union(*labels.values()))
    scores: dict[str, list[tuple[float, float]]] = {}
    for seed in range(trial_count):
        rows = np.random.default_rng(seed).permutation(len(photos))[: int(TRIAL_FRACTION * len(photos))]
        appeal = load_prior(None).get_model(photos).predict_scores(photos[rows])
        quantiles = dict(zip(photos.photo_ids[rows], appeal.argsort().argsort() / len(rows), strict=True))
        pick_count = max(label_count, MIN_PICK_COUNT)
        for method, pick_ids in _iter_pick_ids(photos[rows], fast_photos[rows], pick_count, Settings(seed=seed)):
            shown_labels = set[str]().union(*(labels[photo_id] for photo_id in pick_ids[:label_count]))
            mean_quantile = float(np.mean([quantiles[photo_id] for photo_id in pick_ids]))
            scores.setdefault(method, []).append((len(shown_labels) / label_count, mean_quantile))
    for method, trial_scores in scores.items():
        means, deviations = np.mean(trial_scores, axis=0), np.std(trial_scores, axis=0, ddof=1)
        yield f"{method}: recall {means[0]:.3f} ± {deviations[0]:.3f}, appeal {means[1]:.3f} ± {deviations[1]:.3f}"


def load_labeled_photos(
    source: str, label_column: str, encoder: str, cache: FeatureCache
) -> tuple[FeatureSet, dict[str, set[str]]]:
    settings = load_settings(None, {"topics.column": label_column, "features.encoder": encoder})
    dataset = create_dataset(source, read_rows(source, settings), settings, cache)
    labels = {photo_id: set((dataset.rows[photo_id].context or "").split()) for photo_id in dataset.photos.photo_ids}
    return replace(dataset.photos, tags=TagLists.from_lists([[]] * len(dataset.photos))), labels


def _iter_pick_ids(
    photos: FeatureSet, fast_photos: FeatureSet, pick_count: int, settings: Settings
) -> Iterator[tuple[str, list[str]]]:
    def create_context(context_photos: FeatureSet) -> TopicContext:
        return TopicContext("_all", load_prior(None).get_model(context_photos))

    def encode_photos(photo_ids: Sequence[str]) -> FeatureSet:
        return photos[np.fromiter(map(set(photo_ids).__contains__, photos.photo_ids), bool)]

    copy_indices, size = find_duplicates(fast_photos).indices, get_shortlist_size(len(photos), pick_count)
    selections = {
        "every image": summarize_collection(photos, create_context(photos), settings, pick_count),
        "shortlist": select_in_two_passes(
            fast_photos, copy_indices, encode_photos, create_context, settings, pick_count, size
        )[0],
        "fast encoder alone": summarize_collection(fast_photos, create_context(fast_photos), settings, pick_count),
    }
    for method, selection in selections.items():
        yield method, [pick.photo_id for pick in selection.picks] if selection else []


if __name__ == "__main__":
    feature_cache = FeatureCache(Path(sys.argv[1]))
    for column, table in zip(sys.argv[2::2], sys.argv[3::2], strict=True):
        default_set, labels_by_id = load_labeled_photos(table, column, "default", feature_cache)
        fast_set = load_labeled_photos(table, column, "fast", feature_cache)[0]
        for line in compare_methods(default_set, fast_set, labels_by_id):
            print(f"{table}, {line}", flush=True)
