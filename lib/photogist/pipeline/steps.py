"""The stages `ingest` and `features`. Each stages DataFrames under fixed names, and returns a result."""

import logging

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from photogist.features.extractor import ExtractorVersion, choose_extractor_version
from photogist.features.precomputed import get_required_dimension
from photogist.pipeline.feature_tables import update_feature_tables
from photogist.pipeline.lifecycle import Workspace
from photogist.pipeline.results import FeaturesResult
from photogist.scoring.engagement import choose_signal
from photogist.settings import Settings
from photogist.sources import Source
from photogist.stages.candidates import choose_images
from photogist.stages.erasure import Blocklist, redact_forgotten_rows, redact_rejected_rows
from photogist.stages.features import check_embeddings, compute_fingerprint, reject_rows
from photogist.stages.ingest import ingest_source
from photogist.stages.row_counts import RowCounts, count_rows, filter_kept_rows
from photogist.stages.signals import add_signal
from photogist.stages.topics import assign_photos, build_source_network, store_source_network
from photogist.storage.delta import find_delta_table
from photogist.tables import FEATURES, THUMBNAILS

logger = logging.getLogger(__name__)

# Staged names, besides those of the output tables.
SOURCE_ROWS = "source_rows"  # Every row read, with `reason` as far as the source determines it.
FINAL_ROWS = "final_rows"  # The same rows, with `digest`, or with the `reason` that their image failed.
SOURCE_NETWORK = "source_network"  # The topics of the tags, if they were needed to choose the images.

NO_EXTRACTOR = ExtractorVersion("", "")


def run_ingest(workspace: Workspace, source: Source, blocklist: Blocklist) -> RowCounts:
    """Stage `SOURCE_ROWS`."""
    rows = ingest_source(workspace.spark, source, blocklist, workspace.staging.write)
    return stage_rows(workspace, SOURCE_ROWS, rows, blocklist)


def run_features(
    workspace: Workspace,
    rows: DataFrame,
    counts: RowCounts,
    previous_photos: DataFrame,
    blocklist: Blocklist,
    settings: Settings,
) -> FeaturesResult:
    """Append the new and changed images of `rows` to `features` and `thumbnails`, and stage `FINAL_ROWS`."""
    version = choose_extractor_version(settings, counts.embedding_dimension) if counts.image_count else None
    rows = check_embeddings(rows, get_required_dimension((version or NO_EXTRACTOR).space))
    rows = rows.withColumn("fingerprint", compute_fingerprint(version or NO_EXTRACTOR))
    has_features = find_delta_table(workspace.directory.get_uri(FEATURES.name)) or workspace.pending.list_batch_ids()
    has_thumbnails = find_delta_table(workspace.directory.get_uri(THUMBNAILS.name))
    tables = [FEATURES, THUMBNAILS] if settings.features.thumbnails == "all" else [FEATURES]
    photos, is_sampled = filter_kept_rows(rows), counts.image_count > settings.features.max_images
    if is_sampled:
        photos = photos.join(_choose_candidate_images(workspace, photos, counts, settings), on="photo_id", how="semi")
    outcomes = update_feature_tables(
        workspace, tables, photos, previous_photos, version or NO_EXTRACTOR, blocklist, settings
    )
    # The rejected duplicates of an id join its outcome too, and keep their reason.
    joined_rows = rows.join(outcomes, on="photo_id", how="left")
    final_rows = reject_rows(joined_rows, F.col("failure"), F.col("failure_detail")).select(*rows.columns, "digest")
    final_counts = stage_rows(workspace, FINAL_ROWS, final_rows, blocklist)
    return FeaturesResult(
        counts=final_counts,
        extractor_version=version,
        decoded_count=outcomes.where("is_decoded").count(),
        created_tables=not (has_features or has_thumbnails),
        # The tags of a forgotten image that was found under a new name must not shape the network.
        has_source_network=is_sampled and final_counts.forgotten_count == counts.forgotten_count,
    )


def _choose_candidate_images(
    workspace: Workspace, photos: DataFrame, counts: RowCounts, settings: Settings
) -> DataFrame:
    """Stage `SOURCE_NETWORK`, and return the ids of its topics' candidates, without opening an image."""
    logger.info(
        "Of %s images, only the topics' candidates are decoded, up to features.max_images = %s.",
        f"{counts.image_count:,}",
        f"{settings.features.max_images:,}",
    )
    materialize = workspace.staging.write
    network = build_source_network(photos, settings, materialize)
    materialize(SOURCE_NETWORK, store_source_network(network, workspace.spark))
    memberships = materialize("source_memberships", assign_photos(photos, network))
    signal_name = choose_signal(counts.positive_signal_counts, settings)
    images = add_signal(photos.where(F.col("path").isNotNull()), signal_name, settings, materialize)
    return choose_images(memberships, images, settings, materialize)


def stage_rows(workspace: Workspace, name: str, rows: DataFrame, blocklist: Blocklist) -> RowCounts:
    """Stage `rows` as `name`, with forgotten and rejected rows redacted, and count them."""
    rows = redact_rejected_rows(redact_forgotten_rows(rows, blocklist), blocklist)
    return count_rows(workspace.staging.write(name, rows))
