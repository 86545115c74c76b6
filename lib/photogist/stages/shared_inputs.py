"""The inputs that every topic's task receives besides its photos. The number of topics bounds their size."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from photogist.edits.corrections import PhotoCorrections
from photogist.features.extractor import ExtractorVersion
from photogist.features.feature_set import INPUT_COLUMNS, FeatureSet
from photogist.scoring.attractiveness import CORPUS_EXAMPLE_FACTOR, AttractivenessModel, fit_attractiveness
from photogist.scoring.ontology import MAX_DERIVED_CONCEPTS, Concept, ConceptPath, build_concept_tree
from photogist.scoring.prior import Prior
from photogist.scoring.resources import ScoringResources
from photogist.selection.analysis import TopicContext
from photogist.selection.topic_models import MODELS_VERSION, TopicModels
from photogist.settings import Settings
from photogist.stages.candidates import compute_sample_hash
from photogist.stages.features import join_features
from photogist.tags.normalization import compute_tag_key
from photogist.text.space import TextSpace
from photogist.topic_constants import CORPUS_TOPIC, TAGS_KIND, VISUAL_KIND

MIN_CONCEPT_TAG_WEIGHT = 0.5


@dataclass(frozen=True)
class TopicSubject:
    """What the network says of one topic."""

    label: str | None = None  # None unless the topic is named for what its photos show.
    neighbor_concepts: tuple[ConceptPath, ...] = ()  # By descending association.
    is_tag_topic: bool = False


@dataclass(frozen=True)
class SharedTopicInputs:
    space: str
    training_hash: str  # Stored as `models.basis`. Models with another hash are refitted.
    corpus_model: AttractivenessModel
    signal_name: str | None
    thresholds: dict[str, float | None]
    ontology: Concept | None  # From `semantics.ontology`.
    subjects: dict[str, TopicSubject]
    fingerprints: dict[str, str]  # Stored as `models.fingerprint`.
    text_space: TextSpace | None  # Only if it is refined. Executors load the built-in one.
    corrections: dict[str, PhotoCorrections]  # From `correct_memberships`.

    def apply_corrections(self, topic_id: str, settings: Settings) -> Settings:
        """Return `settings` with the pins and bans of `topic_id`."""
        corrections = self.corrections.get(topic_id, PhotoCorrections())
        selection = replace(settings.selection, pin=corrections.pins, ban=tuple(corrections.bans))
        return replace(settings, selection=selection)

    def create_context(self, topic_id: str, previous_models: TopicModels | None) -> TopicContext:
        subject, corrections = self.subjects[topic_id], self.corrections.get(topic_id, PhotoCorrections())
        concepts = subject.neighbor_concepts
        return TopicContext(
            topic_id=topic_id,
            parent_model=self.corpus_model,
            threshold=self.thresholds.get(topic_id),
            signal=self.signal_name,
            ontology=self.ontology or (build_concept_tree(concepts) if len(concepts) > 1 else None),
            is_tag_topic=subject.is_tag_topic,
            parent_is_final=topic_id == CORPUS_TOPIC,
            previous_models=previous_models,
            label=subject.label,
            text_space=self.text_space,
            cover_id=corrections.cover,
            added_ids=tuple(corrections.added),
            bans_include_copies=True,
        )


def hash_values(*values: object) -> str:
    """Return a hash of `values`. Dataclasses are encoded with their field names, so renaming a field changes it."""
    return hashlib.sha256(msgspec.json.encode(values, order="deterministic")).hexdigest()[:16]


def hash_training_config(
    version: ExtractorVersion, signal_name: str | None, resources: ScoringResources, settings: Settings
) -> str:
    """Return a hash of everything but the photos that models depend on. Files are hashed by their parsed content."""
    sample_sizes = (settings.attractiveness.examples, settings.semantics.examples, settings.selection.shortlist)
    return hash_values(MODELS_VERSION, version, signal_name, resources, sample_sizes, settings.seed)


def fit_corpus_model(
    images: DataFrame, features: DataFrame, space: str, threshold: float | None, prior: Prior, settings: Settings
) -> AttractivenessModel:
    """Fit the corpus-wide model on a hash sample of `images`, whose size `attractiveness.examples` bounds."""
    examples_per_class = CORPUS_EXAMPLE_FACTOR * settings.attractiveness.examples
    examples = images.withColumn("tags", F.array().cast("array<string>"))
    if threshold is None:
        sample = examples.limit(1)  # One row gives the dimensions of the features.
    else:
        sorted_examples = examples.orderBy(compute_sample_hash(settings.seed), "photo_id")
        positives = sorted_examples.where(F.col("signal") > threshold).limit(examples_per_class)
        negatives = sorted_examples.where(F.col("signal") <= threshold).limit(examples_per_class)
        sample = positives.union(negatives).union(examples.where(F.col("signal").isNull()).limit(1))
    rows = join_features(F.broadcast(sample), features).select(*INPUT_COLUMNS).toArrow()
    photos = FeatureSet.from_arrow(space, rows, settings.seed)
    return fit_attractiveness(photos, threshold, prior.get_model(photos), examples_per_class)


def collect_topic_subjects(topics: DataFrame, topic_tags: DataFrame, topic_links: DataFrame) -> dict[str, TopicSubject]:
    """Return the subject of each topic. The neighbors of `CORPUS_TOPIC` are the most interesting topics."""
    tag_keys = defaultdict[str, set[str]](set)
    concept_tags = topic_tags.where(F.col("weight") >= MIN_CONCEPT_TAG_WEIGHT).select("topic_id", "tag")
    for topic_id, tag in concept_tags.collect():
        tag_keys[topic_id].add(compute_tag_key(tag))
    topic_rows = sorted(topics.collect(), key=lambda topic: (-topic.interestingness, topic.topic_id))
    concepts: dict[str, ConceptPath] = {
        topic.topic_id: (Concept(topic.label, frozenset(tag_keys[topic.topic_id])), topic.hypernyms or ())
        for topic in topic_rows
        if topic.kind == TAGS_KIND
    }
    neighbors = defaultdict[str, list[ConceptPath]](list, {CORPUS_TOPIC: list(concepts.values())})
    links = topic_links.select("topic_id", "linked_topic_id", "association").collect()
    for topic_id, linked_topic_id, _ in sorted(links, key=lambda link: (-link[2], link[1])):
        if linked_topic_id in concepts:
            neighbors[topic_id].append(concepts[linked_topic_id])
    return {
        topic.topic_id: TopicSubject(
            topic.label if topic.kind in (TAGS_KIND, VISUAL_KIND) else None,
            tuple(neighbors[topic.topic_id][:MAX_DERIVED_CONCEPTS]),
            is_tag_topic=topic.kind == TAGS_KIND,
        )
        for topic in topic_rows
    }
