"""The hierarchical concept classifier: one SVM per node of the ontology (docs/method.md, "Semantics")."""

import itertools
from collections import defaultdict
from dataclasses import dataclass

import msgspec
import numpy as np

from photogist.array_types import FloatArray
from photogist.features.feature_set import CLASSIC_SPACE, FeatureSet
from photogist.numerics.svm import fit_one_vs_rest
from photogist.numerics.vectors import compute_softmax, normalize_rows
from photogist.scoring.ontology import Concept
from photogist.scoring.visual_words import compute_word_histograms, fit_visual_words
from photogist.tags.markers import find_person_keys, remove_parent_tags
from photogist.tags.normalization import compute_tag_key

SVM_COST = 1.0
EXAMPLES_PER_CONCEPT = 64  # A photo is trained on if it is among this many first examples of any concept.
LOGIT_SCALE = 4.0  # Multiplies the margins before the softmax.
BACKGROUND_CLASS = ""  # The name of the leaf for photos that match no concept.


class ClassifierNode(msgspec.Struct, frozen=True):
    """A concept and its one-vs-rest SVM."""

    name: str = msgspec.field(name="name")
    coefficients: list[float] = msgspec.field(name="coefficients")
    intercept: float = msgspec.field(name="intercept")
    children: list[ClassifierNode] = msgspec.field(name="children")


class ConceptClassifier(msgspec.Struct, frozen=True):
    """Stored as JSON in `models`."""

    roots: list[ClassifierNode] = msgspec.field(name="tops")
    example_count: int = msgspec.field(name="examples")
    is_curated: bool = msgspec.field(name="curated")  # `Concept.curated` of the ontology.
    visual_words: list[list[float]] = msgspec.field(name="words")  # Empty outside the classic space.

    @property
    def leaf_names(self) -> set[str]:
        nodes = list(self.roots)
        for node in nodes:
            nodes += node.children
        return {node.name for node in nodes if not node.children} - {BACKGROUND_CLASS}

    def predict_confidences(self, photos: FeatureSet) -> tuple[list[str], FloatArray]:
        """Return the leaf names and the confidences, shape (n, leaves), whose rows sum to 1."""
        inputs = _build_inputs(photos, self.visual_words)
        leaves = _compute_leaf_margins(self.roots, inputs, np.full(len(photos), np.inf, np.float32))
        margins = np.column_stack([margin for _, margin in leaves])
        return [name for name, _ in leaves], compute_softmax(LOGIT_SCALE * margins)


@dataclass(frozen=True)
class _TrainableConcept:
    name: str
    example_indices: set[int]  # Includes the examples of its descendants.
    children: list[_TrainableConcept]


def fit_concepts(photos: FeatureSet, ontology: Concept, min_examples: int) -> ConceptClassifier | None:
    """Fit a classifier to the tagged `photos`. Return None if fewer than two classes have `min_examples` photos."""
    distinct_tags = set[str]().union(*photos.tags)
    # A concept is predicted for other photos, and a person's name must never be.
    concept_keys = ontology.subtree_keys - find_person_keys(distinct_tags)
    concept_tags = {tag for tag in distinct_tags if compute_tag_key(tag) in concept_keys}
    indices_by_key = defaultdict[str, set[int]](set)
    for row_index, tags in enumerate(photos.tags):
        # As a sibling of its children, a parent keyword would outscore them. A user's ontology has its own hierarchy.
        for tag in concept_tags.intersection(tags if ontology.curated else remove_parent_tags(tags)):
            indices_by_key[compute_tag_key(tag)].add(row_index)
    tagged_indices = {row_index for row_index, tags in enumerate(photos.tags) if tags}
    roots = _prune_ontology(ontology, indices_by_key, min_examples).children
    while len(roots) == 1 and roots[0].children:
        roots = roots[0].children
    background_indices = tagged_indices.difference(*(root.example_indices for root in roots))
    if len(background_indices) >= min_examples:
        roots.append(_TrainableConcept(BACKGROUND_CLASS, background_indices, []))
    if len(roots) < 2:
        return None
    visual_words = fit_visual_words(photos.handcrafted["keypoints"]).tolist() if photos.space == CLASSIC_SPACE else []
    nodes = _fit_nodes(roots, _build_inputs(photos, visual_words))
    return ConceptClassifier(nodes, len(tagged_indices), ontology.curated, visual_words)


def _prune_ontology(concept: Concept, indices_by_key: dict[str, set[int]], min_examples: int) -> _TrainableConcept:
    """Drop descendants with fewer than `min_examples` photos, and merge a named concept with its only child."""
    subtrees = [_prune_ontology(child, indices_by_key, min_examples) for child in concept.children]
    example_indices = set[int]().union(
        *(indices_by_key.get(key, ()) for key in concept.keys), *(subtree.example_indices for subtree in subtrees)
    )
    children = [subtree for subtree in subtrees if len(subtree.example_indices) >= min_examples]
    if len(children) == 1 and concept.name:
        return _TrainableConcept(children[0].name, example_indices, children[0].children)
    return _TrainableConcept(concept.name, example_indices, children)


def _fit_nodes(roots: list[_TrainableConcept], inputs: FloatArray) -> list[ClassifierNode]:
    """Train each concept against all other labeled photos, not only its siblings', so that margins are comparable."""
    concepts = list(roots)
    for concept in concepts:
        concepts += concept.children
    is_positive = np.zeros((len(inputs), len(concepts)), bool)
    for column_index, concept in enumerate(concepts):
        is_positive[list(concept.example_indices), column_index] = True
    # The rows are in random order, so this keeps a random sample of each frequent concept.
    is_training = (is_positive & (is_positive.cumsum(axis=0) <= EXAMPLES_PER_CONCEPT)).any(axis=1)
    coefficients, intercepts = fit_one_vs_rest(inputs[is_training], is_positive[is_training], SVM_COST)
    rounded_coefficients = coefficients.T.astype(float).round(4).tolist()
    nodes = [
        ClassifierNode(concept.name, node_coefficients, intercept, [])
        for concept, node_coefficients, intercept in zip(
            concepts, rounded_coefficients, intercepts.tolist(), strict=True
        )
    ]
    descendants = iter(nodes[len(roots) :])  # In breadth-first order, like `concepts`.
    for concept, node in zip(concepts, nodes, strict=True):
        node.children.extend(itertools.islice(descendants, len(concept.children)))
    return nodes[: len(roots)]


def _compute_leaf_margins(
    siblings: list[ClassifierNode], inputs: FloatArray, parent_margins: FloatArray
) -> list[tuple[str, FloatArray]]:
    """Return each leaf's name and the minimum margin (n,) along its path, so that no leaf outscores an ancestor."""
    dot_products = np.array([node.coefficients for node in siblings], np.float32) @ inputs.T
    leaves: list[tuple[str, FloatArray]] = []
    for node, dot_product in zip(siblings, dot_products, strict=True):
        margins = np.minimum(parent_margins, dot_product + node.intercept)
        leaves += _compute_leaf_margins(node.children, inputs, margins) if node.children else [(node.name, margins)]
    return leaves


def _build_inputs(photos: FeatureSet, visual_words: list[list[float]]) -> FloatArray:
    if visual_words:
        return compute_word_histograms(photos.handcrafted["keypoints"], np.array(visual_words, np.float32))
    return normalize_rows(photos.embedding)
