"""What a run may take from an earlier build instead of computing it again."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace
from pyspark.sql import DataFrame, SparkSession

from photogist.edits.corrections import Corrections
from photogist.edits.records import Edit
from photogist.lake.integrity import LakeInspection
from photogist.lake.reader import Lake
from photogist.package_hash import hash_packages
from photogist.pipeline.results import FeaturesResult
from photogist.pipeline.runner import serialize_settings
from photogist.scoring.resources import ScoringResources
from photogist.settings import Settings
from photogist.spark.reader import read_build_table
from photogist.stages.shared_inputs import hash_values
from photogist.stages.summary_rows import SUMMARY_TABLES
from photogist.tables import MODELS, NETWORK_TABLES
from photogist.tables.schema import Table

INPUTS_CHECKSUM = "inputs"  # The key in `builds.checksums` of everything that the topic network depends on.
EDITS_CHECKSUM = "edit_ids"  # The key of the edits that the build applied.


@dataclass(frozen=True)
class Baseline:
    """The earlier results that a run starts from. The default is a build into an empty lake."""

    models: DataFrame | None = None
    lake: Lake | None = None  # The build whose rows are kept where their inputs are unchanged.

    def read_table(self, spark: SparkSession, table: Table) -> DataFrame:
        assert self.lake
        return read_build_table(spark, self.lake, table)


def create_baseline(spark: SparkSession, lake: Lake, inspection: LakeInspection, settings: Settings) -> Baseline:
    """Return as much of the build `lake` as is intact. With `nightly.refit_share = 0`, nothing is reused."""
    if not inspection.is_intact(lake.build, MODELS) or settings.nightly.refit_share == 0:
        return Baseline()
    is_intact = inspection.is_intact(lake.build, *NETWORK_TABLES, *SUMMARY_TABLES)
    return Baseline(read_build_table(spark, lake, MODELS), lake if is_intact else None)


def hash_configuration(features: FeaturesResult, resources: ScoringResources, settings: Settings) -> str:
    """Return a hash of everything but the photos and the corrections that results depend on, including the code."""
    settings = replace(
        settings,
        topics=replace(Corrections().apply_topic_edits(settings.topics), require_approval=False),
        selection=replace(settings.selection, pin=(), ban=()),
        nightly=replace(settings.nightly, max_topic_change=None, max_cover_change=None),
    )
    # A float setting can hold 20, which is 20.0 once it is read back from `builds`.
    sections = json.loads(serialize_settings(settings), parse_int=float)
    return hash_values(hash_packages("photogist"), features.extractor_version, resources, sections)


def compute_inputs_checksums(
    features: FeaturesResult, configuration_hash: str, corrections: Corrections, settings: Settings
) -> list[int]:
    """Return the checksums of the stored networks that `apply_photo_edits` can turn into this one, whose own is last.

    It can add and remove any membership, but cannot restore the `origin` of one that a stored network lacks. So the
    removals of that network must be a prefix of the current ones, and no later edit may name their photos.
    """
    topic_edits = corrections.apply_topic_edits(settings.topics), corrections.approved
    checksums = [_compute_checksum(features.counts.network_checksum, configuration_hash, topic_edits)]
    removed_ids = set()
    for edit in corrections.photo_edits:
        if edit.action == "remove":
            removed_ids.add(edit.photo_id)
            checksums.append(_compute_checksum(checksums[-1], edit))
        elif edit.photo_id in removed_ids:
            checksums = [_compute_checksum(checksums[-1], edit)]
    return checksums


def compute_edits_checksum(edits: Sequence[Edit]) -> int:
    """Return a checksum of `edits`. Without any it is 0, which also stands for a build that has no such checksum."""
    return _compute_checksum(edits) if edits else 0


def _compute_checksum(*values: object) -> int:
    return int(hash_values(*values), 16) >> 1


def find_unchanged_topics(models: DataFrame, fingerprints: Mapping[str, str]) -> list[str]:
    """Return the ids of the topics whose rows in `models` have the same value as in `fingerprints`."""
    stored_fingerprints = dict(map(tuple, models.select("topic_id", "fingerprint").dropna().collect()))
    return sorted(topic_id for topic_id, value in fingerprints.items() if stored_fingerprints.get(topic_id) == value)
