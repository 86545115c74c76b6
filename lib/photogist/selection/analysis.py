"""The strategy-independent part of selection: filter a topic's photos, fit its models and build its shortlist."""

import zlib
from dataclasses import dataclass, replace

import numpy as np

from photogist.array_types import BoolArray, FloatArray, IntArray
from photogist.clustering.kernels import get_distance_functions
from photogist.features.feature_set import FeatureSet
from photogist.scoring.attractiveness import AttractivenessModel, compute_appeal, fit_attractiveness
from photogist.scoring.concepts import ConceptClassifier, fit_concepts
from photogist.scoring.ontology import Concept, derive_ontology
from photogist.selection.duplicate_search import find_copies
from photogist.selection.filters import compute_blur_penalties, filter_blank_images
from photogist.selection.relevance import Relevance, compute_relevance
from photogist.selection.shortlist import (
    Shortlist,
    build_shortlist,
    compute_kernel_features,
    get_sample_size,
    select_shortlist_rows,
)
from photogist.selection.topic_models import Clustering, SampleChecksums, TopicModels
from photogist.settings import Settings
from photogist.tags.normalization import compute_tag_key
from photogist.text.space import TextSpace, load_text_space


@dataclass(frozen=True)
class TopicContext:
    """The inputs for one topic besides its photos."""

    topic_id: str
    parent_model: AttractivenessModel
    threshold: float | None = None
    signal: str | None = None
    ontology: Concept | None = None  # If None, one is derived from the photos' tags.
    classifier: ConceptClassifier | None = None  # A pretrained classifier, which takes precedence over `ontology`.
    is_tag_topic: bool = False  # Membership comes from tags, so some photos may be mistagged.
    parent_is_final: bool = False  # `parent_model` was fitted to this topic and is used unchanged.
    previous_models: TopicModels | None = None  # From an earlier build.
    label: str | None = None  # What the photos should show. None for a collection with no common subject.
    text_space: TextSpace | None = None  # A refined map. None selects the built-in one, if the feature space has one.
    cover_id: str | None = None  # An editor's choice.
    added_ids: tuple[str, ...] = ()  # The photos that an editor put in the topic. No filter but a ban applies to them.
    bans_include_copies: bool = False  # `selection.ban` already has the near-duplicates of the banned photos.


@dataclass(frozen=True)
class TopicAnalysis:
    context: TopicContext
    is_banned: BoolArray  # One row per input photo.
    photos: FeatureSet  # The candidates that passed the filters. Each array below has one row per candidate.
    input_indices: IntArray  # The row of each candidate among the input photos.
    is_pinned: BoolArray
    attractiveness: FloatArray
    vectors: IntArray  # int8. Their cosine is the similarity of two candidates.
    shortlist: Shortlist
    relevance: Relevance
    text_space: TextSpace | None
    models: TopicModels
    is_refitted: bool


def analyze_topic(photos: FeatureSet, context: TopicContext, settings: Settings, budget: int) -> TopicAnalysis | None:
    """Analyze `photos` for a summary of up to `budget` picks. Return None if no photo is eligible."""
    is_pinned = photos.match_ids(settings.selection.pin)
    is_banned = (
        photos.match_ids(settings.selection.ban)
        if context.bans_include_copies
        else find_banned_photos(photos, settings)
    )
    is_added = photos.match_ids(context.added_ids) & ~is_banned
    is_eligible = filter_blank_images(photos.handcrafted, is_allowed=~is_banned) | is_pinned | is_added
    if not is_eligible.any():
        return None
    photos = photos if is_eligible.all() else photos[is_eligible]
    is_pinned, is_added = is_pinned[is_eligible], is_added[is_eligible]

    shortlist_size = max(settings.selection.shortlist, 2 * budget)
    checksums = SampleChecksums.from_sample(photos[: get_sample_size(len(photos), shortlist_size)], context.threshold)
    previous = context.previous_models
    if previous and previous.clusters.compute_drift(checksums) >= settings.nightly.refit_share:
        previous = None

    model = previous.attractiveness if previous else context.parent_model
    if not previous and not context.parent_is_final:
        model = fit_attractiveness(photos, context.threshold, model, settings.attractiveness.examples)
    attractiveness = model.predict_scores(photos)
    appeal = compute_appeal(attractiveness, photos.signal) - compute_blur_penalties(photos.handcrafted)

    rows = select_shortlist_rows(photos, attractiveness, appeal, is_pinned, shortlist_size)
    classifier = context.classifier or _reuse_or_fit_classifier(rows.photos, context, previous, settings)
    kernel = compute_kernel_features(photos, rows, get_distance_functions(photos.space))
    labels = previous.clusters.lookup_labels(checksums) if previous else None
    shortlist = build_shortlist(rows, kernel, classifier, labels, create_topic_rng(context.topic_id, settings.seed))
    fitted_labels = shortlist.clusters.sample_labels.tolist()
    clustering = previous.clusters if previous else Clustering(checksums.images, fitted_labels, checksums.examples)
    models = TopicModels(model, clustering, classifier)
    text_space = context.text_space or load_text_space(photos.space)
    relevance = compute_relevance(shortlist, context.label, context.is_tag_topic, text_space)
    relevance = replace(
        relevance, tier_masks=[mask | is_added[rows.candidate_indices] for mask in relevance.tier_masks]
    )
    return TopicAnalysis(
        context,
        is_banned,
        photos,
        np.flatnonzero(is_eligible),
        is_pinned,
        attractiveness,
        kernel.candidate_vectors,
        shortlist,
        relevance,
        text_space,
        models,
        is_refitted=not previous,
    )


def find_banned_photos(photos: FeatureSet, settings: Settings) -> BoolArray:
    """Return the mask of the `photos` in `selection.ban` and of their near-duplicates, except those that are pinned."""
    is_banned = photos.match_ids(settings.selection.ban)
    is_banned[find_copies(photos[is_banned], photos)[1]] = True
    return is_banned & ~photos.match_ids(settings.selection.pin)


def create_topic_rng(topic_id: str, seed: int) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(topic_id.encode())])


def _reuse_or_fit_classifier(
    photos: FeatureSet, context: TopicContext, previous: TopicModels | None, settings: Settings
) -> ConceptClassifier | None:
    """Reuse `previous.concepts` unless one of its concepts no longer exists, such as a forgotten owner's tag."""
    if previous and not previous.concepts:
        return None
    ontology = context.ontology or derive_ontology(photos, settings.topics)
    if previous and previous.concepts:
        missing_keys = set(map(compute_tag_key, previous.concepts.leaf_names - ontology.subtree_names))
        if not missing_keys or missing_keys <= set(map(compute_tag_key, set().union(*photos.tags))):
            return previous.concepts
    return fit_concepts(photos, ontology, settings.semantics.examples)
