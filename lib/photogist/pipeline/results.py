"""What each stage returns besides the DataFrames that it stages. Results are stored, so that stages can run apart."""

from dataclasses import dataclass, field

from photogist.edits.corrections import Corrections, PhotoCorrections
from photogist.features.extractor import ExtractorVersion
from photogist.stages.changes import PhotoChanges
from photogist.stages.row_counts import RowCounts
from photogist.stages.text_refinement import TextModel


@dataclass(frozen=True)
class EditSnapshot:
    """The edits as a run read them, once, so that all its stages apply the same ones."""

    corrections: Corrections
    checksum: int
    settings_json: str  # For `builds.settings`: with ids for paths, and without forgotten photos.


@dataclass(frozen=True)
class IngestResult:
    counts: RowCounts
    changes: PhotoChanges
    flag_column_count: int  # The source's columns of visibility flags.
    accepts_losses: bool


@dataclass(frozen=True)
class FeaturesResult:
    counts: RowCounts  # After images that failed are rejected.
    extractor_version: ExtractorVersion | None  # None if there are no images.
    decoded_count: int = 0
    created_tables: bool = False  # This build created `features` and `thumbnails`, so they have no stale rows.
    has_source_network: bool = False  # This stage staged the topics of the tags, which `topics` can use.
    accepts_losses: bool = False  # This stage or `ingest` ran with `source.accept_losses`.


@dataclass(frozen=True)
class TopicsResult:
    topic_count: int
    text_model: TextModel | None = None
    is_reused: bool = False  # The network is that of the baseline, and is not staged.
    corrections: dict[str, PhotoCorrections] = field(default_factory=dict)  # From `correct_memberships`.
    manual_count: int = 0  # Memberships that edits added.
    is_corrected: bool = False  # Photo edits changed the memberships, and `apply_photo_edits` staged the changes.


@dataclass(frozen=True)
class SummariesResult:
    summarized_topic_count: int = 0
    refitted_topic_count: int = 0
    kept_topic_ids: tuple[str, ...] = ()  # Their rows are those of the baseline, and are not staged.


@dataclass(frozen=True)
class StaleRowCounts:
    """The state of `features` and `thumbnails`."""

    stale_row_count: int = 0
    builds_since_cleanup: int = 0  # Builds that changed them since they last had all stale rows removed.
    unsorted_row_count: int = 0  # Rows appended since they were last sorted.


@dataclass(frozen=True)
class PublishResult:
    stale_rows: StaleRowCounts
    checksums: dict[str, int]
