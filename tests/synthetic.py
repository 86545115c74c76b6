"""Synthetic feature sets with a known structure and no image files."""

from dataclasses import replace

import numpy as np

from photogist.features.encoding import RECORD_DTYPE, TRAITS
from photogist.features.feature_set import FeatureSet, TagLists
from photogist.numerics.vectors import quantize_rows
from photogist.scoring.attractiveness import AttractivenessModel, build_design_matrix
from photogist.selection.analysis import TopicContext
from photogist.selection.summary import summarize_collection
from photogist.settings.loader import load_settings

DIMENSION = 48
ZERO_MODEL = AttractivenessModel([0.0] * (DIMENSION + len(TRAITS)))


def make_photos(*class_sizes, seed=0, noise_scale=0.8):
    """Return shuffled photos in visual classes of `class_sizes`, with ids `a0`, `a1`, ..., `b0`, ... by class."""
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(len(class_sizes)), class_sizes)
    photo_count = len(labels)
    vectors = np.eye(DIMENSION)[labels] + rng.normal(0, noise_scale / DIMENSION**0.5, (photo_count, DIMENSION))
    records = np.zeros(photo_count, RECORD_DTYPE)
    records["color"] = [rng.dirichlet(1 + 9 * np.eye(16)[label % 16]) for label in labels]
    records["texture"] = rng.dirichlet(np.ones(8), (photo_count, 9))
    records["traits"] = rng.uniform(0.1, 0.6, (photo_count, len(TRAITS)))
    records["traits"][:, TRAITS.index("blur")] = 0.4
    records["layout"] = rng.integers(256, size=(photo_count, 64))
    records["strongest_edge"] = records["shading"] = 0.5
    photo_ids = [f"{chr(ord('a') + label)}{index}" for label, size in enumerate(class_sizes) for index in range(size)]
    photos = FeatureSet(
        space=f"own-{DIMENSION}",
        photo_ids=np.array(photo_ids, object),
        owners=np.arange(photo_count),
        tags=TagLists.from_lists([] for _ in photo_ids),
        signal=np.full(photo_count, np.nan),
        pixel_counts=np.full(photo_count, 1000),
        byte_counts=np.full(photo_count, 100),
        embedding=quantize_rows(vectors),
        appearance=np.zeros((photo_count, 0), np.int8),
        handcrafted=records,
        capture_times=np.full(photo_count, np.nan),
        location_keys=np.full(photo_count, np.nan),
    )
    return photos[rng.permutation(photo_count)]


def get_class_names(photo_ids):
    return [photo_id[0] for photo_id in photo_ids]


def add_tags(photos, **tags_by_class):
    """Return `photos` with the space-separated tags that `tags_by_class` gives for each class name."""
    tag_lists = (tags_by_class.get(class_name, "").split() for class_name in get_class_names(photos.photo_ids))
    return replace(photos, tags=TagLists.from_lists(tag_lists))


def run_selection(photos, budget, overrides=None, **context_fields):
    """Summarize `photos` with a zero parent model, setting `overrides`, and `context_fields` of `TopicContext`."""
    parent_model = AttractivenessModel([0.0] * build_design_matrix(photos[:1]).shape[1])
    context = TopicContext("topic", parent_model, **context_fields)
    return summarize_collection(photos, context, load_settings(None, overrides or {}), budget)


def select_photo_ids(photos, budget, overrides=None, **context_fields):
    return [pick.photo_id for pick in run_selection(photos, budget, overrides, **context_fields).picks]
