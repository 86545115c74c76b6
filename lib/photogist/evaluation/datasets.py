"""Splits a source into collections, each with its ground truth."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np

from photogist.array_types import FloatArray, IntArray
from photogist.errors import UsageError
from photogist.evaluation.ground_truth import parse_ratings, read_references, split_labels
from photogist.evaluation.metrics import Reference
from photogist.features.feature_set import FeatureSet, TagLists
from photogist.local.loader import compute_threshold, load_dataset, open_local_source
from photogist.scoring.prior import Album, Prior, fit_prior
from photogist.settings import Settings
from photogist.sources.source import read_photo_rows

DEFAULT_COLLECTION = "all"
MISTAGGED_FRACTION = 0.25  # Of each topic that `create_class_topics` returns.


@dataclass(frozen=True)
class EvaluationSet:
    """One collection and its ground truth."""

    name: str
    photos: FeatureSet
    signal: str | None
    threshold: float | None  # The mean signal of the collection's rows, including those without an image.
    references: list[Reference]
    reference_lengths: list[int]  # The length of each reference, including picks without an image.
    labels: list[frozenset[str]]  # By row index. Empty if no photo of the collection has a label.
    ratings: FloatArray | None = None  # By row index. NaN is unknown.
    subject: str | None = None  # The class that the collection is a topic of.

    def take_rows(self, row_indices: IntArray) -> EvaluationSet:
        """Return the photos at the ascending `row_indices`, without the references that contain none of them."""
        new_indices = {row_index: index for index, row_index in enumerate(row_indices.tolist())}
        references = [_reindex_reference(reference, new_indices) for reference in self.references]
        labels = [self.labels[row_index] for row_index in row_indices] if self.labels else []
        return replace(
            self,
            photos=self.photos[row_indices],
            references=list(filter(None, references)),
            reference_lengths=list(compress(self.reference_lengths, references)),
            labels=labels if any(labels) else [],
            ratings=None if self.ratings is None else self.ratings[row_indices],
        )

    @property
    def album(self) -> Album:
        """The photos and the number of references that contain each, as `fit_prior` takes them."""
        pick_indices = [index for reference in self.references for index in reference]
        return self.photos, np.bincount(pick_indices, minlength=len(self.photos))


def load_evaluation_sets(
    source: str,
    settings: Settings,
    references: str | Path | None = None,
    labels: str | None = None,
    group: str | None = None,
    ordered: bool = False,
    use_tags: bool = True,
    ratings: str | None = None,
) -> list[EvaluationSet]:
    """Return one set per value of the column `group` that has ground truth. The parameters are those of `evaluate`.

    The arguments are validated before any image is read.
    """
    groups_by_id = {photo_id: name or "" for photo_id, name in _read_column(source, settings, group).items()}
    labels_by_id = split_labels(_read_column(source, settings, labels)) if labels else {}
    if labels and not any(labels_by_id.values()):
        raise UsageError(f"No photo of {source} has a value in the --labels column {labels!r}. Pass another column.")
    ratings_by_id = parse_ratings(_read_column(source, settings, ratings), ratings) if ratings else {}
    summaries_by_group = read_references(references, groups_by_id, ordered) if references else {}
    dataset = load_dataset(source, settings)
    signal_values_by_group = defaultdict(list)
    for photo_id, value in dataset.signal_values.items():
        signal_values_by_group[groups_by_id[photo_id]].append(value)

    evaluation_sets = []
    group_names = np.array([groups_by_id[photo_id] for photo_id in dataset.photos.photo_ids])
    for name in np.unique(group_names).tolist():
        photos = dataset.photos[group_names == name]
        indices_by_id = {photo_id: index for index, photo_id in enumerate(photos.photo_ids)}
        summaries = [
            picks for picks in summaries_by_group.get(name, {}).values() if indices_by_id.keys() & picks.keys()
        ]
        photo_labels = [labels_by_id[photo_id] for photo_id in photos.photo_ids] if labels_by_id else []
        photo_ratings = np.array([ratings_by_id.get(photo_id, np.nan) for photo_id in photos.photo_ids])
        has_ratings = not np.isnan(photo_ratings).all()
        if summaries or any(photo_labels) or has_ratings:
            evaluation_set = EvaluationSet(
                name=name,
                photos=photos,
                signal=dataset.signal,
                threshold=compute_threshold(signal_values_by_group[name]),
                references=[_reindex_reference(picks, indices_by_id) for picks in summaries],
                reference_lengths=list(map(len, summaries)),
                labels=photo_labels if any(photo_labels) else [],
                ratings=photo_ratings if has_ratings else None,
            )
            # The engagement signal could be the ratings themselves.
            evaluation_sets.append(remove_signal(evaluation_set) if ratings else evaluation_set)
    if not evaluation_sets:
        raise UsageError(f"No photo of {source} with a label, rating or reference pick has a usable image.")
    return evaluation_sets if use_tags and labels != "tags" else list(map(remove_tags, evaluation_sets))


def remove_tags(evaluation_set: EvaluationSet) -> EvaluationSet:
    """Return `evaluation_set` without tags, and without the `awards` signal, which is derived from them."""
    photos = replace(evaluation_set.photos, tags=TagLists.from_lists([[]] * len(evaluation_set.photos)))
    untagged_set = replace(evaluation_set, photos=photos)
    return remove_signal(untagged_set) if evaluation_set.signal == "awards" else untagged_set


def remove_signal(evaluation_set: EvaluationSet) -> EvaluationSet:
    photos = replace(evaluation_set.photos, signal=np.full(len(evaluation_set.photos), np.nan))
    return replace(evaluation_set, photos=photos, signal=None, threshold=None)


def sample_subsets(evaluation_set: EvaluationSet, subset_size: int, count: int, seed: int) -> Iterator[EvaluationSet]:
    """Yield `count` independent random subsets of `evaluation_set`, each with `subset_size` photos."""
    rng = np.random.default_rng([seed, subset_size])
    for _ in range(count):
        yield evaluation_set.take_rows(np.sort(rng.choice(len(evaluation_set.photos), subset_size, replace=False)))


def create_class_topics(evaluation_set: EvaluationSet, seed: int) -> Iterator[EvaluationSet]:
    """Yield a topic per class: its photos, and random photos of other classes that make up `MISTAGGED_FRACTION`."""
    rng, is_labeled = np.random.default_rng(seed), np.array(list(map(bool, evaluation_set.labels)), bool)
    for subject in sorted(set[str]().union(*evaluation_set.labels)):
        is_member = np.array([subject in labels for labels in evaluation_set.labels])
        mistagged_count = round(is_member.sum() * MISTAGGED_FRACTION / (1 - MISTAGGED_FRACTION))
        mistagged_indices = rng.permutation(np.flatnonzero(is_labeled & ~is_member))[:mistagged_count]
        topic = evaluation_set.take_rows(np.union1d(np.flatnonzero(is_member), mistagged_indices))
        name = subject if evaluation_set.name == DEFAULT_COLLECTION else f"{evaluation_set.name}/{subject}"
        yield replace(topic, name=name, subject=subject)


def get_held_out_prior(prior: Prior, test_set: EvaluationSet, evaluation_sets: Sequence[EvaluationSet]) -> Prior:
    """Return `prior`, or if it was trained on `test_set`, a prior fitted on the rest of `evaluation_sets`.

    Raise `UsageError` if that leaves no set with references.
    """
    if not test_set.references or not prior.is_trained_on(test_set.photos):
        return prior
    training_albums = [
        training_set.album
        for training_set in evaluation_sets
        if training_set is not test_set and training_set.references
    ]
    if not training_albums:
        raise UsageError(
            "The appeal prior was fitted on these photos and cannot be scored on them. Pass several albums with "
            "--group, so that each is scored by a prior fitted on the others, or set attractiveness.prior."
        )
    return fit_prior(training_albums)


def _reindex_reference[Key](positions: Mapping[Key, int], row_indices: Mapping[Key, int]) -> Reference:
    """Key `positions` by row index, omitting photos that are not in `row_indices`."""
    return {row_indices[key]: position for key, position in positions.items() if key in row_indices}


def _read_column(source: str, settings: Settings, column: str | None) -> dict[str, str | None]:
    """Return `column` by photo id, parsed like `topics.column`. If it is None, every value is `DEFAULT_COLLECTION`."""
    try:
        rows = read_photo_rows(open_local_source(source, settings, None if column == "tags" else column))
    except UsageError as error:
        # The column came from a command-line option, so the message must not name the setting.
        raise UsageError(str(error).replace("topics.column", "The column")) from None
    return {
        str(row.photo_id): DEFAULT_COLLECTION
        if column is None
        else ",".join(row.tags)
        if column == "tags"
        else row.context
        for row in rows
        if not row.reason
    }
