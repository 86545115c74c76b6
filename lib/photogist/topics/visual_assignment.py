"""Assigns photos to topics by their pixels. This module runs on the executors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from photogist.array_types import FloatArray, IntArray
from photogist.numerics.columns import read_vectors
from photogist.text.space import TextSpace
from photogist.topics.photo_sample import center_embeddings

MIN_MEMBER_COSINE = 0.3  # Between a photo and the center of its group.
MIN_COSINE_MARGIN = 0.03  # Over the groups of other topics.
MIN_MEMBER_SCORE = 2.5  # Of a photo for the name of its group.
MAX_MEMBER_SCORE_GAP = 1.5  # Between that score and the photo's best name.
MIN_DIRECT_SCORE, MIN_DIRECT_MARGIN = 4.2, 0.4  # For a photo to join a topic by its best name alone.


@dataclass(frozen=True)
class VisualAssigner:
    """A photo joins the topic of its nearest group if the name fits it too, or else that of an unmistakable name."""

    mean: FloatArray  # Of the unit embeddings, (d,).
    centers: FloatArray  # Unit vectors, (groups, d).
    group_to_topic: IntArray  # -1 for a group without a topic.
    group_to_name: IntArray  # -1 for an unnamed group.
    text_space: TextSpace
    name_vectors: FloatArray  # Text vectors, (names, 512).
    name_to_topic: IntArray  # -1 for a name without a topic.

    def assign_topics(self, photos: pa.RecordBatch) -> IntArray:
        """Return a topic index, or -1, for each of `photos`, which has the columns `embedding` and `look`."""
        embedding = read_vectors(photos["embedding"])
        vectors = self.text_space.project(embedding, read_vectors(photos["look"]))
        return self.assign_points(center_embeddings(embedding, self.mean), vectors)

    def assign_points(self, points: FloatArray, vectors: FloatArray) -> IntArray:
        """Return a topic index, or -1, for the photos with these `PhotoSample.points` and `PhotoSample.vectors`."""
        cosines, scores = points @ self.centers.T, self.text_space.score_vectors(vectors, self.name_vectors)
        group_indices, cosine_margins = _find_best_columns(cosines, self.group_to_topic)
        is_near = (cosines.max(axis=1) >= MIN_MEMBER_COSINE) & (cosine_margins >= MIN_COSINE_MARGIN)
        group_name_indices, best_scores = self.group_to_name[group_indices], scores.max(axis=1)
        min_scores = np.maximum(MIN_MEMBER_SCORE, best_scores - MAX_MEMBER_SCORE_GAP)
        is_fitting = (group_name_indices < 0) | (scores[np.arange(len(scores)), group_name_indices] >= min_scores)
        group_topics = np.where(is_near & is_fitting, self.group_to_topic[group_indices], -1)

        name_indices, score_margins = _find_best_columns(scores, self.name_to_topic)
        is_direct = (best_scores >= MIN_DIRECT_SCORE) & (score_margins >= MIN_DIRECT_MARGIN)
        return np.where((group_topics < 0) & is_direct, self.name_to_topic[name_indices], group_topics)

    def retain_topics(self, topic_indices: Sequence[int]) -> VisualAssigner:
        """Return an assigner to `topic_indices` alone, in which each has its position in that sequence as its index."""
        new_indices = {topic_index: position for position, topic_index in enumerate(topic_indices)}
        group_to_topic, name_to_topic = (
            np.array([new_indices.get(index, -1) for index in indices])
            for indices in (self.group_to_topic, self.name_to_topic)
        )
        return replace(self, group_to_topic=group_to_topic, name_to_topic=name_to_topic)


def _find_best_columns(values: FloatArray, column_to_topic: IntArray) -> tuple[IntArray, FloatArray]:
    """Return the best column of each row of `values`, and its margin over the columns with another topic index."""
    indices = values.argmax(axis=1)
    is_rival = column_to_topic != column_to_topic[indices, None]
    return indices, values.max(axis=1) - values.max(axis=1, where=is_rival, initial=0)
