"""The name of each group of photos, from the text space's vocabulary."""

import functools
import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from photogist.array_types import FloatArray, IntArray
from photogist.tags import wordnet
from photogist.tags.normalization import normalize_tag
from photogist.text.naming import Name, get_min_agreement, rank_names
from photogist.text.space import MATCH_SCORE, TextSpace
from photogist.text.vocabulary import Vocabulary
from photogist.topics.cooccurrence import find_top_k_indices

UNNAMED_PREFIX = "unnamed."
# Scores are those of `TextSpace.score_vectors`, averaged over a group.
MIN_NAME_MARGIN = 0.25  # Over a name that excludes it, as `dandelion` excludes `sunflower`.
MIN_EVIDENT_SCORE = 4.0  # Of one photo.
MAX_SCORE_GAP = 0.4  # Between a name and the group's best word.
MIN_NAMESAKE_SIZE, MAX_NAMESAKE_COSINE = 20, 0.4
RETENTION_FACTOR = 2 / 3  # Multiplies the minimum size and agreement for a subject that is already known.
MIN_RELATED_TAG_SCORE, MAX_RELATED_TAG_COUNT = 3.0, 4
MAX_RELATED_TAG_WEIGHT = 0.9
CANDIDATE_COUNT = 5


@dataclass(frozen=True)
class GroupName:
    key: str  # The key of the entry, or `UNNAMED_PREFIX` and four hexadecimal digits.
    entry_index: int | None = None  # None if no name is certain enough.
    shows_people: bool = False
    score: float = 0
    ordinal: int = 1  # Above 1 for a further subject of the same name. See `assign_name_ordinals`.


def name_groups(
    group_vectors: Sequence[FloatArray],
    text_space: TextSpace,
    vocabulary: Vocabulary,
    tagged_entry_indices: Collection[int],
    previous_ids: Collection[str],
) -> list[GroupName]:
    """Return a name for each group of text-space vectors. Groups can share one.

    A name needs less evidence if the corpus is known to have that subject, from another group or from
    `tagged_entry_indices`. So does one of `previous_ids` that would otherwise disappear, because a group between two
    names would change its id with every few photos. Unchanged photos give unchanged names.
    """
    means = np.array([vectors.mean(axis=0) for vectors in group_vectors])
    name_scores = _compute_name_scores(means, text_space, vocabulary)
    candidate_lists = [
        _list_candidates(rank_names(text_space, vectors, CANDIDATE_COUNT), scores, len(vectors), vocabulary)
        for vectors, scores in zip(group_vectors, name_scores, strict=True)
    ]
    known_indices = {*tagged_entry_indices, *(candidates[0].entry_index for candidates in candidate_lists)} - {None}
    names = [
        next((name for name in candidates if name.entry_index in known_indices), candidates[0])
        for candidates in candidate_lists
    ]
    vacant_ids = set(previous_ids) - {name.key for name in names}
    return [
        name if name.key in previous_ids else next((other for other in candidates if other.key in vacant_ids), name)
        for name, candidates in zip(names, candidate_lists, strict=True)
    ]


def find_evident_names(vectors: FloatArray, text_space: TextSpace, vocabulary: Vocabulary) -> IntArray:
    """Return, for each photo of `vectors`, the index of the name with the best score, or -1 if no name matches."""
    scores = _compute_name_scores(vectors, text_space, vocabulary)
    scores *= np.array([entry.can_name_topic for entry in vocabulary.entries])
    return np.where(scores.max(axis=1) >= MIN_EVIDENT_SCORE, scores.argmax(axis=1), -1)


def _compute_name_scores(vectors: FloatArray, text_space: TextSpace, vocabulary: Vocabulary) -> FloatArray:
    """Return the scores (n, entries) of `vectors`. A name gets the best score of its terms: `dog` that of `beagle`."""
    scores = np.asfortranarray(text_space.score_vectors(vectors, vocabulary.vectors))
    for index, name_index in enumerate(_map_entries_to_names(vocabulary)):
        if name_index is not None:
            scores[:, name_index] = np.maximum(scores[:, name_index], scores[:, index])
    return scores


@functools.cache
def _map_entries_to_names(vocabulary: Vocabulary) -> list[int | None]:
    """Return, for each entry, its own index or that of its nearest ancestor that can name a topic, or None."""
    lineages = map(vocabulary.get_lineage, range(len(vocabulary.entries)))
    return [
        next((index for index in lineage if vocabulary.entries[index].can_name_topic), None) for lineage in lineages
    ]


def _list_candidates(
    names: Sequence[Name], scores: FloatArray, photo_count: int, vocabulary: Vocabulary
) -> list[GroupName]:
    """Return the best of `names` by the group's `scores`, followed by those that need less evidence.

    Confidence alone would prefer `flower`, which collects that of every species, to a clear `rose`.
    """
    names = sorted(names, key=lambda name: -scores[name.index])
    shows_people = any(vocabulary.entries[vocabulary.get_lineage(name.index)[-1]].key == "people" for name in names)
    min_agreement = get_min_agreement(photo_count)
    close_names = [name for name in names if scores[name.index] >= scores[names[0].index] - MAX_SCORE_GAP]
    name_index = next((name.index for name in close_names if name.agreement >= min_agreement), None)
    if name_index is not None:
        rival_indices = [name.index for name in names if scores[name.index] >= scores[name_index] - MIN_NAME_MARGIN]
        name_index = _generalize_name(name_index, rival_indices, vocabulary)
    retainable_indices = [name.index for name in close_names if name.agreement >= RETENTION_FACTOR * min_agreement]
    named = [
        GroupName(vocabulary.entries[index].key, index, shows_people, scores[index])
        for index in (name_index, *retainable_indices)
        if index is not None
    ]
    if name_index is not None:
        return named
    # The id of an unnamed group is a hash of its nearest word: stable, and not a wrong name.
    hashes = (zlib.crc32(name.entry.key.encode()) % 2**16 for name in names)
    return [*(GroupName(f"{UNNAMED_PREFIX}{value:04x}", None, shows_people) for value in hashes), *named]


def _generalize_name(best_index: int, rival_indices: Sequence[int], vocabulary: Vocabulary) -> int | None:
    """Return the most specific entry that holds for `best_index` whichever of `rival_indices` is right, or None.

    Most words do not exclude each other: a photo can be `beach` and `sea`. Two kinds of one thing do, and two
    animals. A proper name excludes everything.
    """
    lineage = vocabulary.get_lineage(best_index)
    for rival_index in rival_indices:
        rival_lineage = vocabulary.get_lineage(rival_index)
        if rival_index in lineage:
            continue
        shared_lineage = [index for index in lineage if index in rival_lineage]
        if shared_lineage or (_is_animal(best_index, vocabulary) and _is_animal(rival_index, vocabulary)):
            lineage = shared_lineage
        else:
            lineage = [index for index in lineage if vocabulary.entries[index].label.islower()]
    return _map_entries_to_names(vocabulary)[lineage[0]] if lineage else None


def _is_animal(entry_index: int, vocabulary: Vocabulary) -> bool:
    sense_id = vocabulary.entries[entry_index].sense_id
    return sense_id is not None and "vertebrate.n.01" in wordnet.get_hypernym_path(sense_id)


def assign_name_ordinals(
    names: Sequence[GroupName], centers: FloatArray, sizes: IntArray, previous_ids: Collection[str]
) -> list[GroupName]:
    """Set the `ordinal` of `names`, so that large and dissimilar groups with one name stay apart.

    Two particular temples are two subjects, although the vocabulary has one word for them. The group that fits the
    name best comes first, and each other group takes the ordinal of the most similar one. `centers` are unit means of
    uncentered embeddings: after centering, any two groups in a corpus of one subject are dissimilar.
    """
    numbered_names = list(names)
    for entry_index in {name.entry_index for name in names} - {None}:
        indices = [index for index, name in enumerate(names) if name.entry_index == entry_index]
        indices.sort(key=lambda index: -names[index].score)
        leader_indices: list[int] = []
        for index in indices:
            is_previous = f"{names[index].key}.{max(len(leader_indices) + 1, 2)}" in previous_ids
            is_large = sizes[index] >= MIN_NAMESAKE_SIZE * (RETENTION_FACTOR if is_previous else 1)
            if is_large and (centers[leader_indices] @ centers[index] < MAX_NAMESAKE_COSINE).all():
                leader_indices.append(index)
        for index in indices if leader_indices else ():
            ordinal = int((centers[leader_indices] @ centers[index]).argmax()) + 1
            numbered_names[index] = replace(names[index], ordinal=ordinal)
    return numbered_names


def list_names(entry_index: int, vocabulary: Vocabulary) -> list[str]:
    """Return the label of `entry_index` as a tag, and the keys of its synonyms."""
    entry = vocabulary.entries[entry_index]
    synonyms = (key for key, indices in vocabulary.indices_by_key.items() if entry_index in indices)
    return [normalize_tag(entry.label), *(key for key in synonyms if key != entry.key)]


def find_related_tags(entry_index: int | None, scores: FloatArray, vocabulary: Vocabulary) -> dict[str, float]:
    """Return the other words for a topic named `entry_index`, each with a weight below 1 that grows with its score.

    They are the name's broader entries, and the words with the best `scores`, the means over the topic's photos.
    """
    # The vocabulary withholds some words from naming, because they would offend if they were wrong.
    is_subject = np.array([index is not None for index in _map_entries_to_names(vocabulary)])
    matching_indices = find_top_k_indices(
        scores * (scores >= MIN_RELATED_TAG_SCORE) * is_subject, MAX_RELATED_TAG_COUNT
    )
    broader_indices = [] if entry_index is None else vocabulary.get_lineage(entry_index)[1:]
    weights = MAX_RELATED_TAG_WEIGHT * np.tanh(scores.clip(min=1) / (2 * MATCH_SCORE))
    return {
        normalize_tag(vocabulary.entries[index].label): round(float(weights[index]), 4)
        for index in (*matching_indices, *broader_indices)
    }
