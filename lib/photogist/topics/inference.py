"""Extends a network of tags with what a sample of the photos' pixels shows. This module runs on the driver."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from scipy import sparse

from photogist.array_types import FloatArray, IntArray
from photogist.numerics.vectors import normalize_rows
from photogist.settings import Settings
from photogist.settings.topics import TopicSettings
from photogist.tags.normalization import compute_tag_key
from photogist.text.space import TextSpace
from photogist.text.vocabulary import Vocabulary, load_vocabulary
from photogist.topics.assignment import TopicAssigner
from photogist.topics.network import TableRow, TopicNetwork
from photogist.topics.photo_sample import PhotoSample
from photogist.topics.synonym_groups import Topic
from photogist.topics.twins import find_twins, merge_twins
from photogist.topics.visual_assignment import VisualAssigner
from photogist.topics.visual_groups import build_member_matrix, find_groups
from photogist.topics.visual_names import (
    RETENTION_FACTOR,
    GroupName,
    assign_name_ordinals,
    find_evident_names,
    find_related_tags,
    name_groups,
)
from photogist.topics.visual_senses import choose_senses
from photogist.topics.visual_topics import TopicResolver, VisualTopic, match_tag_topics

# Sampled photos that a new visual topic needs without a name.
MIN_UNNAMED_PHOTO_COUNT = 12
# With a name it needs 1% of the sample, within these bounds. Among many photos, a few can match a wrong word by chance.
MIN_NAMED_PHOTO_FRACTION, MIN_NAMED_PHOTO_BOUNDS = 0.01, (3, 5)
NAMESAKE_TAG_WEIGHT = 0.95  # Of `temple` in `temple 2`, so that the tag selects the first topic of that name.

MIN_LINK_COSINE = 0.15  # Between the centers of two topics.
MIN_CENTER_PHOTO_COUNT = 3


@dataclass(frozen=True)
class InferredNetwork:
    network: TopicNetwork  # The tag topics at their previous indices, followed by the visual topics.
    assigner: TopicAssigner
    visual_assigner: VisualAssigner | None = None  # None if no photo can be assigned.


@dataclass(frozen=True)
class _Groups:
    members: sparse.csr_array  # Boolean, (sampled photos, groups).
    centers: FloatArray
    names: list[GroupName]


def infer_topics(
    network: TopicNetwork,
    assigner: TopicAssigner,
    photos: pa.Table,
    text_space: TextSpace,
    previous_ids: Collection[str],
    settings: Settings,
) -> InferredNetwork:
    """Return `network` with twins merged, senses chosen by the pixels, and visual topics.

    `photos` is the input of `PhotoSample.from_arrow`. `previous_ids` are the previous build's visual topics.
    """
    if not len(photos):
        return InferredNetwork(network, assigner)
    sample, vocabulary = PhotoSample.from_arrow(photos, text_space, settings.seed), load_vocabulary()
    members = sample.assign_tag_topics(assigner)
    twins = find_twins(network, sample.compute_centers(members), members.sum(axis=0), settings.topics)
    network, assigner = merge_twins(network, assigner, twins)
    members = sample.assign_tag_topics(assigner)
    network, entry_to_topic = choose_senses(network, members, sample.vectors, text_space, vocabulary)
    if not (groups := _find_named_groups(sample, text_space, vocabulary, entry_to_topic, previous_ids)):
        return InferredNetwork(network, assigner)

    resolver = TopicResolver(network, entry_to_topic, vocabulary, settings.topics)
    matches = zip(groups.names, match_tag_topics(network, members, groups.members), strict=True)
    group_to_topic = np.array([resolver.resolve_group(index, *match) for index, match in enumerate(matches)])
    tag_topic_count, candidates = len(network.topics), resolver.visual_topics
    for topic_index, visual in enumerate(candidates, tag_topic_count):
        group_to_topic[visual.group_indices] = topic_index
        if visual.entry_index is not None and visual.ordinal == 1:
            entry_to_topic[visual.entry_index] = topic_index
    visual_assigner = _create_assigner(sample, groups, group_to_topic, entry_to_topic, text_space, vocabulary)

    # A trial assignment of the sample gives the size of each candidate, and the photos that describe it.
    labels = visual_assigner.assign_points(sample.points, sample.vectors) - tag_topic_count
    visual_members = build_member_matrix(np.where(np.diff(members.indptr), -1, labels), len(candidates))
    photo_counts = visual_members.sum(axis=0)
    indices = _select_topics(candidates, photo_counts, sample, previous_ids, settings.topics)
    indices = indices[: max(settings.topics.max_topics - tag_topic_count + len(twins), 0)]
    edited_indices = _find_edited_topics(candidates, vocabulary, settings.topics)
    indices += [index for index in edited_indices if photo_counts[index] and index not in indices]
    visual_topics, visual_members = [candidates[index] for index in indices], visual_members[:, indices]
    mean_vectors = visual_members.T @ sample.vectors / visual_members.sum(axis=0, dtype=np.float32)[:, None]
    scores = text_space.score_vectors(mean_vectors, vocabulary.vectors)
    network = replace(
        resolver.record_edits(network),
        topics=[*network.topics, *(visual.topic for visual in visual_topics)],
        vote_counts=np.pad(network.vote_counts, (0, len(indices))),
        gamma=_extend_gamma(network.gamma, sample, sparse.hstack([members, visual_members], "csr")),
        tag_rows=[*network.tag_rows, *_iter_tag_rows(network, visual_topics, scores, vocabulary)],
    )
    retained_indices = [*range(tag_topic_count), *(tag_topic_count + index for index in indices)]
    return InferredNetwork(network, assigner, visual_assigner.retain_topics(retained_indices))


def _find_named_groups(
    sample: PhotoSample,
    text_space: TextSpace,
    vocabulary: Vocabulary,
    tagged_entry_indices: Collection[int],
    previous_ids: Collection[str],
) -> _Groups | None:
    labels = find_groups(sample.points, find_evident_names(sample.vectors, text_space, vocabulary))
    if not (group_count := labels.max() + 1):
        return None
    members = build_member_matrix(labels, group_count)
    group_vectors = [sample.vectors[labels == index] for index in range(group_count)]
    names = name_groups(group_vectors, text_space, vocabulary, tagged_entry_indices, previous_ids)
    uncentered_centers = normalize_rows(members.T @ normalize_rows(sample.embedding))
    names = assign_name_ordinals(names, uncentered_centers, members.sum(axis=0), previous_ids)
    return _Groups(members, sample.compute_centers(members), names)


def _create_assigner(
    sample: PhotoSample,
    groups: _Groups,
    group_to_topic: IntArray,
    entry_to_topic: Mapping[int, int],
    text_space: TextSpace,
    vocabulary: Vocabulary,
) -> VisualAssigner:
    entry_indices = [index for index, entry in enumerate(vocabulary.entries) if entry.can_name_topic]
    group_to_name = [-1 if name.entry_index is None else entry_indices.index(name.entry_index) for name in groups.names]
    return VisualAssigner(
        mean=sample.mean,
        centers=groups.centers,
        group_to_topic=group_to_topic,
        group_to_name=np.array(group_to_name),
        text_space=text_space,
        name_vectors=vocabulary.vectors[entry_indices],
        name_to_topic=np.array([entry_to_topic.get(index, -1) for index in entry_indices]),
    )


def _select_topics(
    candidates: Sequence[VisualTopic],
    photo_counts: IntArray,
    sample: PhotoSample,
    previous_ids: Collection[str],
    settings: TopicSettings,
) -> list[int]:
    """Return the indices of the `candidates` with enough `photo_counts`: named ones first, then by size."""
    topics = [visual.topic for visual in candidates]
    min_named_count = float(np.clip(MIN_NAMED_PHOTO_FRACTION * len(sample.points), *MIN_NAMED_PHOTO_BOUNDS))

    def get_min_count(topic: Topic) -> float:
        if settings.min_votes:
            return settings.min_votes * sample.corpus_fraction
        min_count = (
            min_named_count if topic.topic_id in settings.rename or not topic.is_generic else MIN_UNNAMED_PHOTO_COUNT
        )
        return min_count * (RETENTION_FACTOR if topic.topic_id in previous_ids else 1)

    return sorted(
        (index for index, topic in enumerate(topics) if photo_counts[index] >= get_min_count(topic)),
        key=lambda index: (topics[index].is_generic, -photo_counts[index], topics[index].topic_id),
    )


def _find_edited_topics(
    candidates: Sequence[VisualTopic], vocabulary: Vocabulary, settings: TopicSettings
) -> list[int]:
    """Return the indices of the `candidates` that are promoted or merged, and so need no minimum size."""
    names = [*settings.promote, *(name for target, sources in settings.merge.items() for name in (target, *sources))]
    return [
        index
        for index, visual in enumerate(candidates)
        if visual.topic.topic_id in names
        or (visual.ordinal == 1 and any(visual.has_name(name, vocabulary) for name in names))
    ]


def _iter_tag_rows(
    network: TopicNetwork, visual_topics: Sequence[VisualTopic], scores: FloatArray, vocabulary: Vocabulary
) -> Iterator[TableRow]:
    """Yield the `topic_tags` rows of `visual_topics`, from their mean `scores`. Omit the tags that `network` has."""
    taken_keys = {compute_tag_key(row["tag"]) for row in network.tag_rows}
    for visual, topic_scores in zip(visual_topics, scores, strict=True):
        weights = find_related_tags(visual.entry_index, topic_scores, vocabulary)
        weights |= dict.fromkeys(visual.tags, 1.0 if visual.ordinal == 1 else NAMESAKE_TAG_WEIGHT)
        for tag, weight in weights.items():
            if compute_tag_key(tag) not in taken_keys:
                yield {"topic_id": visual.topic.topic_id, "tag": tag, "weight": weight}


def _extend_gamma(gamma: FloatArray, sample: PhotoSample, members: sparse.csr_array) -> FloatArray:
    """Add the visual topics, the last columns of `members`, to `gamma`.

    A photo has one visual topic, so the cosine between the centers of two topics replaces their co-occurrence.
    """
    tag_topic_count = len(gamma)
    centers = sample.compute_centers(members) * (members.sum(axis=0) >= MIN_CENTER_PHOTO_COUNT)[:, None]
    cosines = np.minimum(centers[tag_topic_count:] @ centers.T, 1)
    cosines[cosines < MIN_LINK_COSINE] = 0
    extended_gamma = np.pad(gamma, (0, len(cosines)))
    extended_gamma[tag_topic_count:], extended_gamma[:, tag_topic_count:] = cosines, cosines.T
    np.fill_diagonal(extended_gamma, 0)
    return extended_gamma
