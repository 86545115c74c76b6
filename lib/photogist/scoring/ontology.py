"""The concept tree, and its derivation from tags when the user supplies no ontology."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from photogist.features.feature_set import FeatureSet
from photogist.settings.topics import TopicSettings
from photogist.tags.markers import remove_parent_tags
from photogist.tags.normalization import compute_tag_key
from photogist.tags.stop_tags import get_stop_tag_reason

MAX_DERIVED_CONCEPTS = 32
MAX_FLAT_CONCEPTS = 8  # A hierarchy does not help with so few, and a flat list avoids loading WordNet.
MAX_TAG_FREQUENCY = 0.9  # A tag on this fraction of the tagged photos does not discriminate between them.


@dataclass(frozen=True)
class Concept:
    """A node of an ontology. Field names are hashed into `models.basis`, so renaming one refits every model."""

    name: str
    keys: frozenset[str] = frozenset()  # Keys of the tags that label a photo as an example.
    children: tuple[Concept, ...] = ()
    # True at the root of a user's ontology, where a photo that matches no concept is irrelevant. In a derived
    # ontology, such a photo is a generic example of the topic.
    curated: bool = False

    @property
    def subtree_names(self) -> set[str]:
        return {self.name}.union(*(child.subtree_names for child in self.children))

    @property
    def subtree_keys(self) -> frozenset[str]:
        return self.keys.union(*(child.subtree_keys for child in self.children))


# A concept and its WordNet ancestors, root first. The sequence is empty if WordNet lacks the concept.
ConceptPath = tuple[Concept, Sequence[str]]


def build_concept_tree(concept_paths: Iterable[ConceptPath], name: str = "", depth: int = 0) -> Concept:
    """Group `concept_paths` under their common ancestors from `depth` on. Omit ancestors that have only one child."""
    children, paths_by_ancestor = [], dict[str, list[ConceptPath]]()
    for concept, ancestors in concept_paths:
        if len(ancestors) > depth:
            paths_by_ancestor.setdefault(ancestors[depth], []).append((concept, ancestors))
        else:
            children.append(concept)
    for ancestor, paths in paths_by_ancestor.items():
        children.append(
            paths[0][0] if len(paths) == 1 else build_concept_tree(paths, ancestor.split(".")[0], depth + 1)
        )
    return children[0] if len(children) == 1 and children[0].children else Concept(name, children=tuple(children))


def derive_ontology(photos: FeatureSet, settings: TopicSettings) -> Concept:
    """Build an ontology from the most frequent tags of `photos`, for a collection that has no topic network."""
    tag_counts = Counter(tag for tags in photos.tags for tag in set(remove_parent_tags(tags)))
    tagged_count = np.count_nonzero([len(tags) for tags in photos.tags])
    names_by_key: dict[str, str] = {}
    for tag in sorted(tag_counts, key=lambda tag: (-tag_counts[tag], tag)):
        if (
            len(names_by_key) < MAX_DERIVED_CONCEPTS
            and tag_counts[tag] < MAX_TAG_FREQUENCY * tagged_count
            and not get_stop_tag_reason(tag, settings)
        ):
            names_by_key.setdefault(compute_tag_key(tag), tag)
    concepts = tuple(Concept(name, frozenset([key])) for key, name in names_by_key.items())
    if len(concepts) <= MAX_FLAT_CONCEPTS:
        return Concept("", children=concepts)
    from photogist.tags.senses import get_hypernym_paths

    return build_concept_tree(zip(concepts, get_hypernym_paths(list(names_by_key.values())), strict=True))
