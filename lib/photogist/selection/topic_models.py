"""A topic's persisted models. Later builds reuse them until the topic's drift reaches `nightly.refit_share`.

Refitting in every build would let a few new photos reorder the picks.
"""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass

import msgspec
import numpy as np

from photogist.array_types import IntArray
from photogist.features.feature_set import FeatureSet
from photogist.scoring.attractiveness import AttractivenessModel
from photogist.scoring.concepts import ConceptClassifier

# Increment when the meaning of a stored model changes, so that every model is refitted.
MODELS_VERSION = 1

UNSEEN_LABEL = -1


@dataclass(frozen=True)
class SampleChecksums:
    """Checksums identify the photos of a sample across builds, so that no id is stored."""

    images: list[int]  # Of the features.
    examples: list[int]  # Of the features, tags and engagement label.

    @classmethod
    def from_sample(cls, sample: FeatureSet, threshold: float | None) -> SampleChecksums:
        record_bytes = np.ascontiguousarray(sample.handcrafted).view(np.uint8).reshape(len(sample), -1)
        image_checksums = list(map(zlib.crc32, np.hstack([record_bytes, sample.embedding.view(np.uint8)])))
        positive_mask = (sample.signal > (np.inf if threshold is None else threshold)).tolist()
        example_checksums = [
            zlib.crc32(f"{is_positive} {tags}".encode(), checksum)
            for checksum, is_positive, tags in zip(image_checksums, positive_mask, sample.tags.join_tags(), strict=True)
        ]
        return cls(image_checksums, example_checksums)


class Clustering(msgspec.Struct, frozen=True):
    """Kernel k-means clusters, which are defined by the `SampleChecksums` and labels of their members."""

    image_checksums: list[int] = msgspec.field(name="pictures")
    labels: list[int] = msgspec.field(name="clusters")
    example_checksums: list[int] = msgspec.field(name="states")

    @property
    def example_count(self) -> int:
        return len(self.image_checksums)

    def lookup_labels(self, sample: SampleChecksums) -> IntArray:
        """Return the stored cluster label of each photo in `sample`, or `UNSEEN_LABEL` if it has none."""
        labels_by_checksum = dict(zip(self.image_checksums, self.labels, strict=True))
        return np.array([labels_by_checksum.get(checksum, UNSEEN_LABEL) for checksum in sample.images])

    def compute_drift(self, sample: SampleChecksums) -> float:
        """Return the fraction of `sample` that was added, removed, retagged or relabeled since the fit."""
        stored, current = set(self.example_checksums), set(sample.examples)
        return 1 - len(stored & current) / max(len(stored), len(current))


StoredModel = AttractivenessModel | Clustering | ConceptClassifier


@dataclass(frozen=True)
class TopicModels:
    """A topic's fitted models. Each is one row of the `models` table."""

    attractiveness: AttractivenessModel
    clusters: Clustering
    concepts: ConceptClassifier | None = None

    @classmethod
    def decode(cls, parameters: Mapping[str, str]) -> TopicModels:
        """Decode `parameters`, which maps `models.kind` to the JSON text in `models.parameters`."""
        concepts_json = parameters.get("concepts")
        return cls(
            attractiveness=msgspec.json.decode(parameters["attractiveness"], type=AttractivenessModel),
            clusters=msgspec.json.decode(parameters["clusters"], type=Clustering),
            concepts=msgspec.json.decode(concepts_json, type=ConceptClassifier) if concepts_json else None,
        )

    def get_models_by_kind(self) -> dict[str, StoredModel]:
        """Return the non-null models, keyed by their value in `models.kind`."""
        models: dict[str, StoredModel] = {"attractiveness": self.attractiveness, "clusters": self.clusters}
        return models | {"concepts": self.concepts} if self.concepts else models
