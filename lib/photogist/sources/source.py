"""Opening of a source, and reading of its rows."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import msgspec

from photogist.errors import UsageError
from photogist.settings import Settings
from photogist.settings.source import SourceFormat, SourceSettings
from photogist.sources import joins
from photogist.sources.attributes import validate_attributes
from photogist.sources.cache.plans import PlanCache
from photogist.sources.columns import ColumnMapping, normalize_header
from photogist.sources.coordinates import apply_coordinate_policy
from photogist.sources.deduplication import deduplicate_rows, get_dedup_key, get_redaction
from photogist.sources.errors import SourceTooLargeError, UnsupportedDeltaFeatureError
from photogist.sources.fingerprints import Fingerprinter
from photogist.sources.format_detection import detect_format
from photogist.sources.format_settings import warn_about_unread_settings
from photogist.sources.location import SourceLocation
from photogist.sources.names import find_equivalent_location, normalize_name
from photogist.sources.people import pop_person_keys, remove_names
from photogist.sources.registry import load_scan_planner
from photogist.sources.row_limits import MAX_NAME_LENGTH, limit_row_size
from photogist.sources.rows import BROKEN_FILE, FATAL_REASONS, PhotoRow, ScanPlan, Split
from photogist.sources.tasks import TaskRunner, run_serially
from photogist.sources.unread_tables import check_unread_tables
from photogist.storage import filesystem

CATALOG_TABLE_PREFIX = "table:"  # Marks a source as the name of a table or view in Spark's catalog.
MAX_ROWS_PER_IMAGE = 50  # The ratio of the two limits of `read_photo_rows`. A table can have one row per tag.
# No reader uses these settings, so they are not part of a cache key.
_GUARD_SETTINGS = ("accept_disclosures", "accept_losses", "max_failed_share", "max_lost_share", "min_losses")


@dataclass(frozen=True)
class Source:
    location: str
    format: SourceFormat
    plan: ScanPlan
    settings: SourceSettings
    is_grouped_by_owner: bool  # `topics.column` is `owner`, and the source is not a table.
    joined_source: Source | None
    plan_cache: PlanCache

    @property
    def estimated_bytes(self) -> int:
        """The estimated bytes to read, including the joined source."""
        return self.plan.estimated_bytes + (self.joined_source.estimated_bytes if self.joined_source else 0)

    @property
    def has_unique_ids(self) -> bool:
        return self.plan.has_unique_ids and not self.joined_source

    @property
    def can_mark_people(self) -> bool:
        return self.plan.can_mark_people or bool(self.joined_source and self.joined_source.can_mark_people)

    @property
    def lists_s3_images(self) -> bool:
        return self.plan.lists_s3_images or bool(self.joined_source and self.joined_source.lists_s3_images)

    def iter_splits(self, runner: TaskRunner = run_serially) -> Iterator[Split]:
        """Yield splits that can be read in any order. Their rows are neither fingerprinted nor deduplicated."""
        yield from self.iter_plan_splits(False, runner)
        if self.joined_source:
            yield from self.joined_source.iter_plan_splits(True, runner)

    def iter_plan_splits(self, is_joined: bool, runner: TaskRunner = run_serially) -> Iterator[Split]:
        """Yield the splits of `plan`, without those of `joined_source`. `is_joined` is set on their rows."""
        joined, settings = self.joined_source, self.settings
        unlisted_flags = joins.get_unlisted_flags(self.plan, joined.plan, joined.location, settings) if joined else ()
        read_rows = partial(_read_rows, self.location, settings.coordinates, self.is_grouped_by_owner, unlisted_flags)
        has_flags = joins.can_contain_flags(self.plan, self.format)
        read_joined_rows = partial(joins.read_joined_rows, has_flags, self.format != "jsonl")
        for split in self.plan.iter_splits(runner):
            readers = [reader.wrap(read_rows) for reader in split.readers]
            readers = [reader.wrap(read_joined_rows) for reader in readers] if is_joined else readers
            yield replace(split, readers=readers, name=split.name and f"{is_joined} {self.location} {split.name}")


def open_source(source: str, settings: Settings, cache_directory: str | None = None) -> Source:
    """Detect the format of `source`. Raise UsageError if its first rows do not match `settings`.

    The error is an `UnsupportedDeltaFeatureError` if `source` is a Delta table that only Spark can read.
    The source cache in `cache_directory` is only read here. Ingestion updates it.
    """
    source_settings, context_header = settings.source, settings.topics.column
    if source_settings.root and not find_equivalent_location(filesystem.resolve_location(source_settings.root), {}):
        raise UsageError(f"source.root is {source_settings.root}, which does not exist. Set it to the image directory.")
    location = _resolve_source_path(source)
    plan_cache, join = PlanCache(cache_directory), source_settings.join
    joined_source = _open_joined_source(join, location, settings, plan_cache) if join else None
    columns = ColumnMapping(source_settings.columns, context_header, attribute_names=source_settings.attributes)
    primary_location = SourceLocation(
        location, _is_directory(location), _reset_guards(source_settings), columns, plan_cache=plan_cache
    )
    primary_source = _create_source(primary_location, joined_source, joined_source.location if joined_source else None)
    plans = [primary_source.plan, *([joined_source.plan] if joined_source else [])]
    joined_format, has_table = joined_source.format if joined_source else None, any(plan.is_table for plan in plans)
    warn_about_unread_settings(source_settings, primary_source.format, joined_format, has_table)
    validate_attributes(source_settings, [header for plan in plans for header in plan.attribute_headers], source)
    headers = [header for plan in plans for header in plan.context_headers]
    if context_header and normalize_header(context_header) not in map(normalize_header, headers):
        raise UsageError(f"topics.column is {context_header!r}. Set it to a column of {source}: {', '.join(headers)}.")
    return replace(primary_source, settings=source_settings)


def read_photo_rows(source: Source, max_image_count: int | None = None) -> Iterator[PhotoRow]:
    """Read and deduplicate all rows of `source` in this process. Raise UsageError as `check_fatal_rows` does.

    Raise SourceTooLargeError as soon as the rows read so far show over `max_image_count` images, or are over
    `MAX_ROWS_PER_IMAGE` times as many. The result can still have more images, if a join supplies them.
    """
    row_iterator = iter_source_rows(source)
    rows = list(row_iterator if max_image_count is None else _limit_rows(row_iterator, source, max_image_count))
    person_keys = pop_person_keys(rows)
    rows = list(deduplicate_rows(group_rows(rows), source.settings))
    remove_names(rows, person_keys, source.settings.people)
    check_fatal_rows(get_fatal_details(rows), source.settings)
    return iter(rows)


def iter_source_rows(source: Source) -> Iterator[PhotoRow]:
    """Yield the fingerprinted rows of every split of `source`, which are not deduplicated."""
    return Fingerprinter(source.settings).iter_rows(row for split in source.iter_splits() for row in split())


def get_fatal_details(rows: Iterable[PhotoRow]) -> dict[str, str]:
    """Return the minimum detail of each of `FATAL_REASONS` in `rows`."""
    fatal_rows = [(str(row.reason), str(row.detail)) for row in rows if row.reason in FATAL_REASONS]
    return dict(sorted(fatal_rows, reverse=True))


def check_fatal_rows(details_by_reason: Mapping[str, str], settings: SourceSettings) -> None:
    """Raise UsageError if `details_by_reason`, one detail per rejection reason, has one of `FATAL_REASONS`."""
    for reason in FATAL_REASONS:
        if reason == BROKEN_FILE and reason in details_by_reason:
            check_broken_file(details_by_reason[reason], settings)
        elif reason in details_by_reason:
            raise UsageError(details_by_reason[reason])


def check_broken_file(detail: str, settings: SourceSettings) -> None:
    """Raise UsageError for the `BROKEN_FILE` row that has `detail`, unless `settings.accept_losses` is true."""
    if not settings.accept_losses:
        raise UsageError(f"{detail}\nRepair the file, or set source.accept_losses=true to continue without its photos.")


def group_rows(rows: Iterable[PhotoRow]) -> Iterable[list[PhotoRow]]:
    groups = defaultdict(list)
    for row in rows:
        groups[get_dedup_key(row)].append(row)
    return groups.values()


def _open_joined_source(path: str, primary_location: str, settings: Settings, plan_cache: PlanCache) -> Source:
    location = _resolve_source_path(path)
    join_settings = msgspec.structs.replace(settings.source, format=None, root=None, sheet=settings.source.join_sheet)
    columns = ColumnMapping(
        join_settings.join_columns, settings.topics.column, "source.join_columns", join_settings.attributes
    )
    source = SourceLocation(location, _is_directory(location), _reset_guards(join_settings), columns, True, plan_cache)
    try:
        joined_source = _create_source(source, None, primary_location)
    except UnsupportedDeltaFeatureError as error:
        raise UsageError(f"{error} source.join is never read through Spark.") from None
    if joined_source.plan.is_table and joined_source.plan.mapped_fields.isdisjoint({"id", "path", "image", "url"}):
        raise UsageError(f"source.join is {path}, which has no id column. Set source.join_columns.id.")
    return joined_source


def _reset_guards(settings: SourceSettings) -> SourceSettings:
    defaults = msgspec.structs.asdict(SourceSettings())
    return msgspec.structs.replace(settings, **{name: defaults[name] for name in _GUARD_SETTINGS})


def _resolve_source_path(path: str) -> str:
    if path.startswith(CATALOG_TABLE_PREFIX):
        raise UsageError(
            f"{path} names a catalog table, which needs Spark. It can only be the SOURCE of `photogist build` without "
            f"--dry-run. For a file of that name, pass ./{path}."
        )
    location = filesystem.resolve_location(path)
    if (escaped_location := filesystem.escape_undecodable(location)) != location or "#!" in location:
        raise UsageError(f"Rename {escaped_location}: a source path must be valid UTF-8 and must not contain `#!`.")
    return location if location.isascii() else find_equivalent_location(location, {}) or location


def _is_directory(location: str) -> bool:
    try:
        return filesystem.get_file_status(location).is_directory
    except OSError as error:
        raise UsageError(f"Cannot open the source {location}: {error.strerror or error}.") from None


def _create_source(source: SourceLocation, joined_source: Source | None, other_location: str | None) -> Source:
    """Plan the scan of `source`. `other_location` is the other side of a join, whose flags the run also reads."""
    settings, columns = source.settings, source.columns
    source_format = settings.format or detect_format(source)
    if source.is_directory and not settings.format:
        check_unread_tables(source, source_format, other_location)
    plan = load_scan_planner(source_format)(source)
    if columns.overrides and not plan.is_table:
        raise UsageError(
            f"{columns.setting_name} applies only to tables, and the format of {source.location} is {source_format}. "
            "Unset it."
        )
    if plan.has_unique_ids and len(set(map(normalize_name, source.file_names))) < len(source.file_names):
        plan = replace(plan, has_unique_ids=False)
    is_grouped_by_owner = columns.is_context_header("owner") and not plan.is_table
    return Source(source.location, source_format, plan, settings, is_grouped_by_owner, joined_source, source.plan_cache)


def _limit_rows(rows: Iterable[PhotoRow], source: Source, max_image_count: int) -> Iterator[PhotoRow]:
    image_keys, max_row_count = set(), MAX_ROWS_PER_IMAGE * max_image_count
    for row_count, row in enumerate(rows, 1):
        # A joined source can withhold any photo, so its number of images is unknown until the end.
        if row.path and not (row.reason or source.joined_source or get_redaction([row], source.settings)):
            image_keys.add(get_dedup_key(row))
        if len(image_keys) > max_image_count or row_count > max_row_count:
            excess = f"{max_row_count:,} rows" if row_count > max_row_count else f"{max_image_count:,} images"
            raise SourceTooLargeError(
                f"{source.location} has over {excess}, too many for memory. Use `photogist build`."
            )
        yield row


def _read_rows(
    location: str,
    keep_coordinates: bool,
    is_grouped_by_owner: bool,
    unlisted_flags: tuple[tuple[str, str], ...],
    reader: Callable[[], Iterable[PhotoRow]],
) -> Iterator[PhotoRow]:
    """Yield the rows of `reader`, with the steps that all formats share.

    Convert a read error to a `BROKEN_FILE` row, so that the driver reports it instead of a task's traceback.
    """
    try:
        for row in map(limit_row_size, reader()):
            if row.latitude is not None:
                apply_coordinate_policy(row, keep_coordinates)
            row.unlisted_flags = unlisted_flags
            row.context = row.owner if is_grouped_by_owner else row.context
            yield row
    except UsageError as error:
        yield PhotoRow(location, reason=BROKEN_FILE, detail=str(error)[:MAX_NAME_LENGTH])
