"""Planning of the scan of a table from its first rows, shared by all table formats."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice

import msgspec

from photogist.errors import UsageError
from photogist.images.formats import IMAGE_SUFFIXES
from photogist.sources.attributes import list_scalar_headers
from photogist.sources.fingerprints import get_s3_object_uri
from photogist.sources.inference import ColumnSample, ParseOptions, infer_parse_options, select_sample_paths
from photogist.sources.location import SourceLocation
from photogist.sources.parsers import parse_text
from photogist.sources.row_mapper import (
    SAMPLE_ROW_COUNT,
    Record,
    RecordReader,
    RowMapper,
    is_permission,
    is_too_long,
    is_totals_row,
)
from photogist.sources.rows import ScanPlan, Split
from photogist.sources.tasks import TaskRunner, run_serially
from photogist.storage import filesystem

type ReaderFactory = Callable[[TaskRunner], Iterable[RecordReader]]


class TableProfile(msgspec.Struct, frozen=True):
    """What the first rows of a table show."""

    headers: list[str]
    scalar_headers: list[str]
    options: ParseOptions
    notes: list[str]
    lists_s3_images: bool
    # The cache keys of the readers that were sampled. A final "" means that the table had no further reader.
    reader_keys: list[str | None]


def plan_table_scan(source: SourceLocation, parts: Sequence[str], iter_readers: ReaderFactory) -> ScanPlan:
    """Validate the settings against the first `SAMPLE_ROW_COUNT` records, and infer the parse options from them."""
    if not parts:
        raise UsageError(f"{source.location} has no files of the requested format. Check --format.")
    profile = _get_profile(source, iter_readers)
    matches = source.columns.match_headers(profile.headers)
    permission_headers = {field: header for field, header in matches if is_permission(field, source.settings)}
    path_prefix = filesystem.resolve_location("a", profile.options.base_directory).removesuffix("a")
    mapper = RowMapper(
        source.columns, profile.options, source.settings, source.directory, path_prefix, permission_headers
    )
    return ScanPlan(
        iter_splits=lambda runner: (Split([reader.wrap(mapper.map_records)]) for reader in iter_readers(runner)),
        estimated_bytes=source.estimate_size(parts),
        lists_s3_images=profile.lists_s3_images,
        context_headers=profile.headers,
        attribute_headers=profile.scalar_headers,
        fields_by_header={header: [field for field, match in matches if match == header] for header in profile.headers},
        notes=profile.notes,
    )


def _get_profile(source: SourceLocation, iter_readers: ReaderFactory) -> TableProfile:
    """Return the cached profile if the readers that it sampled are unchanged, and otherwise sample the table."""
    cache, base_directories = source.plan_cache, [source.image_root]
    if source.is_directory and not source.settings.root:
        # In a directory of parts, paths can be relative to the directory or to its parent.
        base_directories.append(filesystem.get_parent(source.image_root))
    # Images that appear in the directory can change which of the two it is.
    has_images = any(filesystem.get_suffix(name) in IMAGE_SUFFIXES for name in source.listed_names)
    arguments = (source.location, source.is_joined, source.settings, source.columns, base_directories, has_images)
    profile_key = cache.hash_arguments(arguments)
    if profile := cache.load(profile_key, TableProfile):
        keys = chain(map(cache.compute_key, iter_readers(run_serially)), [""])
        if list(islice(keys, len(profile.reader_keys))) == profile.reader_keys:
            return profile
    reader_keys: list[str | None] = []

    def iter_records() -> Iterator[Record]:
        for reader in iter_readers(run_serially):
            reader_keys.append(cache.compute_key(reader))
            yield from reader()
        reader_keys.append("")

    records = list(islice(iter_records(), SAMPLE_ROW_COUNT))
    profile = _infer_profile(source, records, base_directories, reader_keys)
    if None not in reader_keys and not profile.options.is_provisional:
        cache.store(profile_key, profile)
    return profile


def _infer_profile(
    source: SourceLocation, records: Sequence[Record], base_directories: Sequence[str], reader_keys: list[str | None]
) -> TableProfile:
    valid_records = [record for record in records if record.cells]
    if not valid_records:
        record = records[0] if records else Record(source.location, {})
        raise UsageError(f"{record.location}: {record.rejection[1] if record.rejection else 'there are no rows'}.")
    headers = list(dict.fromkeys(header for record in valid_records for header in record.cells))
    source.columns.validate_headers(headers, source.location)
    matches = source.columns.match_headers(headers)
    samples = defaultdict(list)
    for record in valid_records:
        if is_totals_row({field: record.cells.get(header) for field, header in matches}):
            continue
        for field, header in matches:
            value = record.cells.get(header)
            if is_too_long(value):
                continue
            if value is not None and (not isinstance(value, str | float) or parse_text(value)):
                samples[field].append((record.location, value))
    options = infer_parse_options(samples, base_directories, source.settings, source.columns.setting_name)
    resolve_path = partial(filesystem.resolve_location, base=options.base_directory)
    paths = [*map(resolve_path, select_sample_paths(samples)), *(record.image_path or "" for record in records[:20])]
    lists_s3_images = any(map(get_s3_object_uri, paths)) and not (samples["etag"] or samples["modified"])
    image_header = dict(matches).get("image") if any(record.image_path for record in valid_records) else None
    scalar_headers = list_scalar_headers(record.cells for record in valid_records)
    scalar_headers = [header for header in scalar_headers if header != image_header]  # Its bytes are not read.
    return TableProfile(headers, scalar_headers, options, _format_notes(options, samples), lists_s3_images, reader_keys)


def _format_notes(options: ParseOptions, samples: Mapping[str, ColumnSample]) -> list[str]:
    notes = []
    if samples["path"] or samples["image"]:
        notes.append(f"Relative paths are resolved against {options.base_directory}.")
    if options.windows_prefix:
        notes.append(f"The prefix {options.windows_prefix} is replaced with that directory.")
    if options.is_day_first:
        notes.append("Dates have the day first.")
    if not options.has_star_ratings:
        notes.append("The rating column has values above 5, so it is ignored.")
    return notes
