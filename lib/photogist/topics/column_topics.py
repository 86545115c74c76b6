"""Topics defined by the values of a source column, and linked by the tags of their photos."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

import numpy as np
from scipy import sparse

from photogist.array_types import FloatArray
from photogist.settings.topics import TopicSettings
from photogist.tags.normalization import compute_tag_key, normalize_tag
from photogist.tags.senses import compute_sense_priors, disambiguate_key
from photogist.tags.stop_tags import get_stop_tag_reason
from photogist.tags.word_segmentation import WordSegmenter
from photogist.topic_constants import COLUMN_KIND
from photogist.topics.disambiguation import NEIGHBOR_COUNT
from photogist.topics.network import TopicNetwork
from photogist.topics.synonym_groups import Topic

MAX_TAGS_PER_VALUE = 100  # The driver collects only the most frequent tags of each value.


def escape_value(value: str) -> str:
    """Return the topic id of `value`. One leading underscore is reserved for `_all` and `_rest`, so add a second."""
    return "_" * value.startswith("_") + value


def build_column_network(
    photo_counts: Mapping[str, int], tag_votes: Iterable[tuple[str, str, int]], settings: TopicSettings
) -> TopicNetwork:
    """Build the network from `photo_counts` by value, in descending order, and (value, tag, vote count) rows."""
    tag_counts: dict[str, Counter[str]] = defaultdict(Counter)
    for value, tag, vote_count in sorted(tag_votes):
        if not get_stop_tag_reason(tag, settings):
            tag_counts[value][compute_tag_key(tag)] += vote_count
    segmenter = WordSegmenter()
    topics = [_create_topic(value, tag_counts[value], segmenter) for value in photo_counts]
    tag_rows = [{"topic_id": escape_value(value), "tag": normalize_tag(value), "weight": 1.0} for value in photo_counts]
    gamma = _compute_tfidf_cosines([tag_counts[value] for value in photo_counts])
    return TopicNetwork(topics, np.array(list(photo_counts.values()), int), gamma, tag_rows)


def _create_topic(value: str, tag_counts: Counter[str], segmenter: WordSegmenter) -> Topic:
    """Return the topic for `value`, with its sense disambiguated by the most frequent keys in `tag_counts`."""
    key, top_counts = compute_tag_key(value), tag_counts.most_common(NEIGHBOR_COUNT)
    neighbors = [(tag, vote_count / top_counts[0][1]) for tag, vote_count in top_counts if tag != key]
    sense_id = disambiguate_key(key, neighbors, segmenter)
    return Topic(escape_value(value), value, sense_id, not compute_sense_priors(key), COLUMN_KIND)


def _compute_tfidf_cosines(tag_counts: list[Counter[str]]) -> FloatArray:
    """Return the pairwise tf-idf cosines of `tag_counts`. They replace γ, as a photo has only one column value."""
    topic_count = len(tag_counts)
    document_frequencies = Counter(key for counts in tag_counts for key in counts)
    key_to_column = {key: index for index, key in enumerate(document_frequencies)}
    weights = sparse.lil_array((topic_count, len(key_to_column) + 1), dtype=np.float32)
    for topic_index, counts in enumerate(tag_counts):
        tfidf = np.array(
            [np.log1p(count) * np.log1p(topic_count / document_frequencies[key]) for key, count in counts.items()]
        )
        weights[topic_index, [key_to_column[key] for key in counts]] = tfidf / np.linalg.norm(tfidf)
    cosines = np.minimum((weights.tocsr() @ weights.tocsr().T).toarray(), 1)
    np.fill_diagonal(cosines, 0)
    return cosines
