"""The first two stages of a build, with the guards that follow each."""

import dataclasses
import sys
from collections import Counter
from pathlib import Path

from msgspec.structs import replace
from pyspark.sql import DataFrame

from photogist.lake.directory import SOURCE_CACHE, LakeDirectory
from photogist.lake.integrity import LakeInspection
from photogist.lake.withdrawals import WITHDRAWAL_REASONS
from photogist.pipeline import steps
from photogist.pipeline.catalog_source import CatalogTable
from photogist.pipeline.lifecycle import Workspace
from photogist.pipeline.results import FeaturesResult, IngestResult
from photogist.pipeline.validation import check_disclosures, check_failures, check_losses
from photogist.pipeline.withdrawal import compare_with_last_build, read_previous_table, record_withdrawals
from photogist.scoring.engagement import choose_signal
from photogist.settings import Settings
from photogist.sources import Source, open_source
from photogist.sources.columns import VISIBILITY_FLAGS
from photogist.sources.errors import UnsupportedDeltaFeatureError
from photogist.sources.rows import BROKEN_FILE, FATAL_REASONS
from photogist.sources.source import check_fatal_rows
from photogist.stages.erasure import Blocklist
from photogist.stages.ingest import evict_forgotten_images
from photogist.stages.row_counts import RowCounts
from photogist.tables import PHOTOS

ESTIMATED_ROW_BYTES = 100


type SparkCorpus = DataFrame | SparkDeltaTable | CatalogTable
type Corpus = Source | SparkCorpus


@dataclasses.dataclass(frozen=True)
class SparkDeltaTable:
    """A Delta table with a feature that deltalake lacks, which Spark has to read."""

    location: str


def open_corpus(source: str | Path | DataFrame, directory: LakeDirectory, settings: Settings) -> Corpus:
    """Open `source` as far as is possible without Spark. Raises UsageError if it does not match `settings`."""
    if isinstance(source, DataFrame):
        return source
    if catalog_table := CatalogTable.parse(source):
        return catalog_table
    try:
        return open_source(str(source), settings, directory.get_uri(SOURCE_CACHE))
    except UnsupportedDeltaFeatureError as error:
        return SparkDeltaTable(error.location)


def estimate_row_count(corpus: Corpus) -> int:
    return corpus.estimated_bytes // ESTIMATED_ROW_BYTES if isinstance(corpus, Source) else sys.maxsize


def ingest_and_validate(
    workspace: Workspace,
    corpus: Corpus,
    inspection: LakeInspection,
    blocklist: Blocklist,
    settings: Settings,
) -> IngestResult:
    """Stage the rows of `corpus`, record its withdrawals, and only then apply the guards, which may raise."""
    workspace.staging.clear()
    source = corpus if isinstance(corpus, Source) else _materialize_source(workspace, corpus, settings)
    counts = steps.run_ingest(workspace, source, blocklist)
    rows = workspace.staging.read(steps.SOURCE_ROWS)
    # If a table of flags is unusable, photos are withheld for lack of a permission, which is not a withdrawal.
    has_reliable_flags = counts.rejection_counts.keys().isdisjoint({*FATAL_REASONS} - {BROKEN_FILE})
    if inspection.builds and has_reliable_flags and counts.rejection_counts.keys() & WITHDRAWAL_REASONS:
        record_withdrawals(workspace, rows, inspection)
    check_fatal_rows(counts.rejection_details, settings.source)
    changes = compare_with_last_build(workspace, rows, counts, inspection, settings.source.admit)
    flag_column_count = _count_flag_columns(source)
    check_failures(counts, settings.source)
    check_losses(counts, changes, inspection.builds, settings.source)
    check_disclosures(changes, flag_column_count, inspection.builds, settings.source)
    choose_signal(counts.positive_signal_counts, settings)  # Raises if `attractiveness.signal` names an empty column.
    return IngestResult(counts, changes, flag_column_count, settings.source.accept_losses)


def extract_and_validate(
    workspace: Workspace, ingest: IngestResult, inspection: LakeInspection, blocklist: Blocklist, settings: Settings
) -> FeaturesResult:
    """Extract features from the staged rows, and apply the guards again if any image failed."""
    rows, previous_photos = (
        workspace.staging.read(steps.SOURCE_ROWS),
        read_previous_table(workspace, inspection, PHOTOS),
    )
    result = steps.run_features(workspace, rows, ingest.counts, previous_photos, blocklist, settings)
    if result.counts.photo_count < ingest.counts.photo_count:
        final_rows = workspace.staging.read(steps.FINAL_ROWS)
        if result.counts.forgotten_count > ingest.counts.forgotten_count:  # A forgotten image has a new name.
            evict_forgotten_images(rows, final_rows, workspace.directory.get_uri(SOURCE_CACHE))
        changes = compare_with_last_build(workspace, final_rows, result.counts, inspection, settings.source.admit)
        check_failures(_count_opened_images(ingest.counts, result.counts), settings.source)
        check_losses(result.counts, changes, inspection.builds, settings.source)
    return dataclasses.replace(result, accepts_losses=ingest.accepts_losses or settings.source.accept_losses)


def _count_opened_images(source_counts: RowCounts, final_counts: RowCounts) -> RowCounts:
    """Return `final_counts`, limited to the images that `features.max_images` chose, so that others hide no failure."""
    if final_counts.extracted_count == final_counts.image_count:
        return final_counts
    new_rejections = Counter(final_counts.rejection_counts) - Counter(source_counts.rejection_counts)
    return dataclasses.replace(final_counts, image_count=final_counts.extracted_count, rejection_counts=new_rejections)


def _count_flag_columns(source: Source) -> int:
    flag_column_count = len(source.plan.mapped_fields & VISIBILITY_FLAGS.keys())
    return flag_column_count + (_count_flag_columns(source.joined_source) if source.joined_source else 0)


def _materialize_source(workspace: Workspace, corpus: SparkCorpus, settings: Settings) -> Source:
    """Write `corpus` to staging, so that it is computed once and parsed exactly like a Parquet source."""
    if isinstance(corpus, SparkDeltaTable):
        frame, default_root = workspace.spark.read.format("delta").load(corpus.location), corpus.location
    elif isinstance(corpus, CatalogTable):
        frame, default_root = corpus.read_rows(workspace.caller_spark), str(Path.cwd())
    else:
        frame, default_root = corpus, str(Path.cwd())
    workspace.directory.delete_directory(SOURCE_CACHE)  # It holds the rows of an earlier source.
    workspace.staging.write("source", frame)
    source_settings = replace(settings.source, format="parquet", root=settings.source.root or default_root)
    return open_source(workspace.staging.get_uri("source"), replace(settings, source=source_settings))
