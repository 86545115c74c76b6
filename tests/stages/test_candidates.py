import numpy as np
import pyarrow as pa

import photogist
from photogist.edits.corrections import PhotoCorrections
from photogist.features.feature_set import compute_sample_hash
from photogist.spark.arrow import create_dataframe
from photogist.stages.candidates import TOP_SIGNAL_FRACTION, choose_images, sample_candidates
from photogist.stages.topic_statistics import TopicStatistics

PHOTO_IDS = [f"photo-{index}" for index in range(3000)]
MEMBERS = {"_all": PHOTO_IDS, "large": PHOTO_IDS[:2000], "medium": PHOTO_IDS[1500:1900], "small": PHOTO_IDS[-12:]}
SIGNALS = dict(zip(PHOTO_IDS, np.random.default_rng(0).geometric(0.1, len(PHOTO_IDS)) - 1.0, strict=True))


def choose_images_exactly(image_ids, max_images, pinned_id):
    """Sort the images by their earliest position in any topic."""
    fractions = {photo_id: (compute_sample_hash(photo_id, 0) + 1) / 2**32 for photo_id in PHOTO_IDS}
    positions = dict.fromkeys(image_ids, np.inf) | {pinned_id: 0}
    for members in MEMBERS.values():
        ranking = sorted(set(members) & image_ids, key=lambda photo_id: (-SIGNALS[photo_id], fractions[photo_id]))
        for rank, photo_id in enumerate(ranking, 1):
            sample_position = fractions[photo_id] * len(members) / (1 - TOP_SIGNAL_FRACTION)
            signal_position = (rank - fractions[photo_id]) / TOP_SIGNAL_FRACTION if SIGNALS[photo_id] else np.inf
            positions[photo_id] = min(positions[photo_id], sample_position, signal_position)
    return set(sorted(positions, key=positions.get)[:max_images])


def test_choose_images_matches_a_global_sort(spark, materializer):
    image_ids = set(PHOTO_IDS) - set(PHOTO_IDS[1::10])
    memberships = [
        {"topic_id": topic_id, "photo_id": photo_id} for topic_id in MEMBERS for photo_id in MEMBERS[topic_id]
    ]
    images = [{"photo_id": photo_id, "signal": SIGNALS[photo_id]} for photo_id in image_ids]
    settings = photogist.load_settings(None, {"features.max_images": 200, "selection.pin": ["photo-2500"]})
    frames = (create_dataframe(spark, pa.Table.from_pylist(rows)) for rows in (memberships, images))
    chosen_ids = {row.photo_id for row in choose_images(*frames, settings, materializer).collect()}
    assert chosen_ids == choose_images_exactly(image_ids, 200, "photo-2500")
    assert chosen_ids >= set(MEMBERS["small"]) & image_ids


def test_sample_candidates_keeps_edited_photos_only_in_their_topic(spark):
    last_ids = sorted(PHOTO_IDS, key=lambda photo_id: compute_sample_hash(photo_id, 0))[-2:]
    memberships = [{"topic_id": topic_id, "photo_id": photo_id} for topic_id in "ab" for photo_id in PHOTO_IDS]
    images = [{"photo_id": photo_id, "signal": 0.0} for photo_id in PHOTO_IDS]
    frames = (create_dataframe(spark, pa.Table.from_pylist(rows)) for rows in (memberships, images))
    statistics = dict.fromkeys("ab", TopicStatistics(None, 0, len(PHOTO_IDS), len(PHOTO_IDS), 0))
    corrections = {"a": PhotoCorrections(pins=(last_ids[0],), added=frozenset(last_ids[1:]))}
    settings = photogist.load_settings(None, {"selection.candidates": 10})
    rows = sample_candidates(*frames, statistics, corrections, settings).collect()
    assert sorted(tuple(row) for row in rows if row.photo_id in last_ids) == [("a", key) for key in sorted(last_ids)]
