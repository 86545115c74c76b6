"""Measure the quality of the topic network on real tags, without Spark.

    python -m benchmarks.topics_quality PHOTOS.csv [PHOTOS.csv ...] [--sample 40]

Each file needs the columns `id` and `tags` (space-separated), and may have `owner`. `--sample N` also prints N synonym
pairs and N translation candidates for labeling.
"""

import argparse
import csv
import random
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from photogist.array_types import FloatArray, IntArray
from photogist.settings import Settings
from photogist.settings.topics import TopicSettings
from photogist.tags import wordnet
from photogist.tags.normalization import TAG_SEPARATOR
from photogist.topics.cooccurrence import compute_cooccurrence, find_top_k_indices
from photogist.topics.disambiguation import TermSemantics, infer_term_semantics
from photogist.topics.layout import compute_hyperbolic_distance, compute_layout
from photogist.topics.links import compute_interestingness, compute_topic_path_lengths, find_top_neighbors, link_topics
from photogist.topics.network import build_tag_network
from photogist.topics.synonym_groups import TermGrouping, group_terms
from photogist.topics.synonyms import find_translations
from photogist.topics.vocabulary import Vocabulary, build_vocabulary
from tools.harness.in_memory_topics import InMemoryTagCounter

SETTINGS = Settings()


def read_photos(csv_path: Path) -> pa.Table:
    with csv_path.open(encoding="utf-8", newline="") as csv_file:
        rows = list(csv.DictReader(csv_file))
    return pa.table(
        {
            "photo_id": [row["id"] for row in rows],
            "owner": pa.array([row.get("owner") or None for row in rows], pa.string()),
            "tags": [TAG_SEPARATOR.join(row["tags"].split()) for row in rows],
        }
    )


def find_baseline_neighbors(
    path_lengths: IntArray, pair_counts: IntArray, contributor_count: int
) -> Iterable[IntArray]:
    """Return each topic's neighbors by the unscaled equation 1 of Fan et al., with a raw co-occurrence probability.

    The path length counts nodes, so that the logarithm is finite. The semantic term is 0 for a topic without a sense.
    """
    similarity = -np.log(np.minimum(path_lengths + 1.0, wordnet.MAX_PATH_LENGTH) / wordnet.MAX_PATH_LENGTH)
    association = 0.4 * similarity + 0.6 * pair_counts / contributor_count
    np.fill_diagonal(association, 0)
    return (find_top_k_indices(row, SETTINGS.topics.links) for row in association)


def compute_recall(predicted_neighbors: Sequence[IntArray], expected_neighbors: Sequence[IntArray]) -> float:
    hit_count = sum(len(np.intersect1d(*pair)) for pair in zip(predicted_neighbors, expected_neighbors, strict=True))
    return hit_count / sum(map(len, expected_neighbors))


def report_links(photos: pa.Table, grouping: TermGrouping) -> None:
    """Split the contributors of `photos` into two folds, link the topics of `grouping` on each, and print recall."""
    rows = zip(photos["owner"].to_pylist(), photos["photo_id"].to_pylist(), strict=True)
    fold_indices = np.array([zlib.crc32((owner or photo_id).encode()) % 2 for owner, photo_id in rows])
    topic_count, path_lengths = len(grouping.topics), compute_topic_path_lengths(grouping.topics)
    folds = []
    for fold_index in (0, 1):
        counter = InMemoryTagCounter(photos.filter(fold_indices == fold_index), SETTINGS.topics)
        pair_counts = counter.count_pairs(grouping.assigner)[:topic_count, :topic_count]
        gamma = compute_cooccurrence(pair_counts)
        folds.append(
            {
                "photogist": list(find_top_neighbors(path_lengths, gamma, SETTINGS.topics)),
                "unscaled formula": list(find_baseline_neighbors(path_lengths, pair_counts, counter.contributor_count)),
                "co-occurrence only": list(find_top_neighbors(path_lengths, gamma, TopicSettings(semantic_weight=0))),
            }
        )
    has_no_sense = np.array([topic.sense_id is None for topic in grouping.topics])
    print(f"  WordNet has a sense for {1 - has_no_sense.mean():.0%} of topics")
    fold_pairs = (folds, folds[::-1])
    for method in folds[0]:
        agreement = np.mean([compute_recall(train[method], test[method]) for train, test in fold_pairs])
        recall = np.mean([compute_recall(train[method], test["co-occurrence only"]) for train, test in fold_pairs])
        no_sense_fraction = has_no_sense[np.concatenate([indices for fold in folds for indices in fold[method]])].mean()
        print(
            f"  {method}: recall {recall:.0%}, agreement {agreement:.0%};"
            f" {no_sense_fraction:.0%} of links end at a topic without a sense"
        )


def report_stability(photos: pa.Table, grouping: TermGrouping) -> None:
    """Print the fraction of topic ids that are retained when a random subset grows by 1% to all of `photos`."""
    current_ids = {topic.topic_id for topic in grouping.topics}
    fractions = []
    for seed in range(5):
        subset = photos.filter(np.random.default_rng(seed).random(len(photos)) < 1 / 1.01)
        previous_ids = build_tag_network(InMemoryTagCounter(subset, SETTINGS.topics), SETTINGS)[0].topic_ids
        fractions.append(len(current_ids.intersection(previous_ids)) / len(previous_ids))
    print(f"  ids retained with 1% more photos: mean {np.mean(fractions):.1%}, minimum {min(fractions):.1%}")


def report_layout(pair_counts: IntArray, grouping: TermGrouping) -> None:
    pair_counts = pair_counts[: len(grouping.topics), : len(grouping.topics)]
    links = link_topics(grouping.topics, compute_cooccurrence(pair_counts), SETTINGS.topics)
    interestingness = compute_interestingness(pair_counts.diagonal(), links)
    positions = compute_layout(links, interestingness, SETTINGS.seed)
    distances: FloatArray = compute_hyperbolic_distance(positions[:, None], positions)
    distance_ranks = distances.argsort(axis=1).argsort(axis=1) / len(positions)
    min_score, median_score, max_score = np.quantile(interestingness, [0, 0.5, 1])
    print(f"  interestingness from {min_score:.2f} to {max_score:.2f}, median {median_score:.2f}")
    print(f"  median distance rank of linked topics: {np.median(distance_ranks[*links.endpoints]):.1%} (random: 50%)")


def report_synonyms(vocabulary: Vocabulary, semantics: TermSemantics, grouping: TermGrouping, sample_size: int) -> None:
    """Print `sample_size` synonym pairs and translation candidates.

    A synonym pair is a topic's canonical term and any other of its terms, including those merged transitively.
    """
    keys, term_to_topic = vocabulary.keys, grouping.assigner.term_to_topic
    synonyms = [
        (grouping.topics[topic_index].topic_id, key)
        for key, topic_index in zip(keys, term_to_topic, strict=True)
        if topic_index >= 0 and grouping.topics[topic_index].topic_id != key
    ]
    translations = [
        (keys[word_index], keys[noun_index])
        for word_index, noun_index in find_translations(vocabulary, semantics)
        if term_to_topic[word_index] != term_to_topic[noun_index]
    ]
    for title, pairs in (("synonym pairs", synonyms), ("translation candidates", translations)):
        sampled_pairs = random.Random(0).sample(pairs, min(sample_size, len(pairs)))
        print(f"  {len(pairs)} {title}", *("/".join(pair) for pair in sampled_pairs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("csv_paths", type=Path, nargs="+")
    parser.add_argument("--sample", type=int, default=0)
    arguments = parser.parse_args()
    for csv_path in arguments.csv_paths:
        photos = read_photos(csv_path)
        counter = InMemoryTagCounter(photos, SETTINGS.topics)
        vocabulary = build_vocabulary(counter, SETTINGS.topics)
        semantics = infer_term_semantics(vocabulary, SETTINGS.seed)
        grouping = group_terms(vocabulary, semantics, counter.tagged_photo_count, SETTINGS.topics)
        print(
            f"{csv_path}: {counter.tagged_photo_count} tagged photos, {counter.contributor_count} contributors,"
            f" {len(grouping.topics)} topics"
        )
        report_links(photos, grouping)
        report_stability(photos, grouping)
        report_layout(counter.count_pairs(grouping.assigner), grouping)
        report_synonyms(vocabulary, semantics, grouping, arguments.sample)


if __name__ == "__main__":
    main()
