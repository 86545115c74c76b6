"""Names for a photo or a group of photos, from the built-in vocabulary (docs/text-space.md, "Names")."""

import functools
from dataclasses import dataclass

import numpy as np

from photogist.array_types import FloatArray, IntArray
from photogist.numerics.vectors import compute_softmax
from photogist.text.space import TextSpace
from photogist.text.vocabulary import Entry, load_vocabulary

LOGIT_SCALE = 3.0  # Turns calibrated scores into logits. Chosen by the likelihood of CLIP's own choices.
MIN_GROUP_AGREEMENT, SINGLE_PHOTO_MARGIN = 0.14, 0.56
MIN_SHARE_OF_PARENT = 2 / 3  # `rose` precedes `flower` if it has this share of the latter's confidence.
MAX_PHOTO_COUNT = 256  # A larger group is sampled at equal intervals.
_CANDIDATE_COUNT = 5  # Names beyond `count` that may be promoted into the result.


@dataclass(frozen=True)
class Name:
    entry: Entry
    index: int  # Of `entry` in the vocabulary.
    confidence: float  # The mean, over the photos, of the probability that it is the main subject.
    agreement: float  # The squared mean of that probability's square root. It is low if only a few photos match.


@dataclass(frozen=True)
class _Subjects:
    """The vocabulary's entries that compete to be a photo's main subject: all but the locations and styles."""

    directions: FloatArray  # Calibrated, shape (s, c).
    name_indices: IntArray  # The m entries that can name a topic.
    is_kind_of: FloatArray  # (s, m). 1 where the subject is the name or one of its descendants.


def get_min_agreement(photo_count: int) -> float:
    """Return the `Name.agreement` from which a name fits a group of `photo_count` photos."""
    return MIN_GROUP_AGREEMENT + SINGLE_PHOTO_MARGIN / photo_count


def rank_names(text_space: TextSpace, vectors: FloatArray, count: int = 5) -> list[Name]:
    """Return the best `count` names for `vectors` (n ≥ 1, c), however low their confidence."""
    subjects, entries = _prepare_subjects(text_space), load_vocabulary().entries
    sample = vectors[:: -(-len(vectors) // MAX_PHOTO_COUNT)]
    probabilities = compute_name_confidences(text_space, sample)
    confidences, agreements = probabilities.mean(axis=0), np.sqrt(probabilities).mean(axis=0) ** 2
    best = np.argsort(-confidences, kind="stable")[: _CANDIDATE_COUNT + count]
    names = [
        Name(entries[index], index, float(confidences[column]), float(agreements[column]))
        for column, index in zip(best, subjects.name_indices[best].tolist(), strict=True)
    ]
    return _promote_children(names)[:count]


def compute_name_confidences(text_space: TextSpace, vectors: FloatArray) -> FloatArray:
    """Return the probability (n, m) that each name, or one of its descendants, is each photo's main subject.

    The columns are the vocabulary's entries that can name a topic, in order. It takes 33 kB of memory per photo.
    """
    subjects = _prepare_subjects(text_space)
    return compute_softmax(LOGIT_SCALE * vectors @ subjects.directions.T) @ subjects.is_kind_of


def _promote_children(names: list[Name]) -> list[Name]:
    """Move each of `names`, which are in descending order of confidence, before a parent that it mostly accounts for.

    A parent's confidence includes its children's, so the order of confidence alone never puts a child first.
    """
    ranked: list[Name] = []
    for name in names:
        parent_positions = (
            position
            for position, other in enumerate(ranked)
            if other.index == name.entry.parent_index and name.confidence >= MIN_SHARE_OF_PARENT * other.confidence
        )
        ranked.insert(next(parent_positions, len(ranked)), name)
    return ranked


@functools.lru_cache(maxsize=2)
def _prepare_subjects(text_space: TextSpace) -> _Subjects:
    vocabulary = load_vocabulary()
    subject_indices = [index for index, entry in enumerate(vocabulary.entries) if not entry.is_context]
    name_indices = np.flatnonzero([entry.can_name_topic for entry in vocabulary.entries])
    is_kind_of = np.zeros((len(subject_indices), len(vocabulary.entries)), bool)
    for row, index in enumerate(subject_indices):
        is_kind_of[row, vocabulary.get_lineage(index)] = True
    directions = text_space.calibrate_texts(vocabulary.vectors[subject_indices])
    return _Subjects(directions, name_indices, is_kind_of[:, name_indices].astype(np.float32))
