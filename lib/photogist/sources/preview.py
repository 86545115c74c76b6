"""The report of `photogist build --dry-run`, computed from a source's first rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from photogist.images.formats import ImageError
from photogist.images.loader import load_image
from photogist.settings import Settings
from photogist.sources.deduplication import deduplicate_rows, get_dedup_key
from photogist.sources.fingerprints import Fingerprinter
from photogist.sources.people import pop_person_keys, remove_names
from photogist.sources.rows import UNMATCHED_FLAGS, UNREAD_FLAGS, PhotoRow
from photogist.sources.source import Source, check_fatal_rows, get_fatal_details, group_rows

MAX_ROW_COUNT = 2000
MAX_JOIN_BYTES = 20_000_000  # Of `Source.size`: about 200,000 table rows or 20,000 files.
MAX_DECODED_IMAGE_COUNT = 12
MAX_EXAMPLE_ROW_COUNT = 3

# The effect on a build if no row has the field.
_MISSING_FIELD_EFFECTS = {
    "path": "the build has a topic network and no picks",
    "tags": "the corpus is summarized as one collection",
    "owner": "one contributor's tags and photos can dominate",
    "faves": "appeal is not learned from favorites",
    "license": "picks have no license",
    "source_url": "picks have no link",
}
_COVERAGE_FIELDS = (*_MISSING_FIELD_EFFECTS, "views", "rating", "date_taken", "embedding", "attributes")
_EXAMPLE_FIELDS = (
    "photo_id", "path", "tags", "owner", "faves", "views", "rating", "date_taken", "context", "attributes",
)  # fmt: skip


def preview_source(source: Source, settings: Settings) -> Iterator[str]:
    """Yield the lines of the report. Then raise UsageError if the rows that were read would stop a build.

    Read at most `MAX_ROW_COUNT` rows of `source` and of its joined source, unless both are within `MAX_JOIN_BYTES`.
    """
    joined_source = source.joined_source
    row_limit = None if joined_source and source.estimated_bytes <= MAX_JOIN_BYTES else MAX_ROW_COUNT
    primary_rows = _read_first_rows(source, False, row_limit)
    joined_rows = _read_first_rows(joined_source, True, row_limit) if joined_source else []
    is_primary_partial, is_join_partial = len(primary_rows) == row_limit, len(joined_rows) == row_limit
    join_lines = list(_format_join(primary_rows, joined_rows, is_primary_partial or is_join_partial))
    # A row without a match can have one in the rows that were not read.
    if is_join_partial:
        for row in primary_rows:
            row.unlisted_flags = ()
    person_keys = pop_person_keys(primary_rows + joined_rows)
    rows = list(deduplicate_rows(group_rows(primary_rows + joined_rows), settings.source))
    remove_names(rows, person_keys, settings.source.people)
    fatal_details = get_fatal_details(row for row in rows if row.reason != UNMATCHED_FLAGS or not is_primary_partial)
    rows = [row for row in rows if row.reason not in (UNMATCHED_FLAGS, UNREAD_FLAGS)]
    accepted_rows = [row for row in rows if not row.reason]
    yield from _format_plan("Source", source)
    if joined_source:
        yield from _format_plan("Joined", joined_source)
        yield from join_lines
    yield f"{'The first ' if is_primary_partial else ''}{len(rows):,} rows: {len(accepted_rows):,} kept"
    yield from _format_rejections([row for row in rows if row.reason])
    check_fatal_rows(fatal_details, settings.source)
    if accepted_rows:
        yield from _report_decoding(accepted_rows, settings)
        yield from ["", *_format_coverage(accepted_rows), "", *_format_examples(accepted_rows[:MAX_EXAMPLE_ROW_COUNT])]


def _read_first_rows(source: Source, is_joined: bool, row_limit: int | None) -> list[PhotoRow]:
    rows = (row for split in source.iter_plan_splits(is_joined) for row in split())
    return list(Fingerprinter(source.settings).iter_rows(islice(rows, row_limit)))


def _format_join(primary_rows: Sequence[PhotoRow], joined_rows: Sequence[PhotoRow], is_partial: bool) -> Iterator[str]:
    primary_keys = set(map(get_dedup_key, primary_rows))
    identified_rows = [row for row in joined_rows if row.is_joined]
    unmatched_rows = [row for row in identified_rows if get_dedup_key(row) not in primary_keys]
    flagged_count = sum(bool(row.visibility_flags) for row in unmatched_rows)
    yield (
        f"{len(identified_rows):,} joined rows: {len(identified_rows) - len(unmatched_rows):,} matched, "
        f"{len(unmatched_rows):,} unmatched ({flagged_count:,} with a visibility flag)"
    )
    if is_partial:
        yield f"  Only the first {MAX_ROW_COUNT:,} rows of each source were compared."


def _format_plan(title: str, source: Source) -> Iterator[str]:
    yield f"{title}: {source.location}"
    yield f"Format: {source.format}"
    labels = {header: " and ".join(fields) for header, fields in source.plan.fields_by_header.items()}
    if mappings := [header if header == label else f"{header} as {label}" for header, label in labels.items() if label]:
        yield "Columns: " + ", ".join(mappings)
    if unmapped_headers := [header for header, label in labels.items() if header and not label]:
        yield "Not mapped: " + ", ".join(unmapped_headers)
    yield from source.plan.notes
    yield ""


def _format_rejections(rejected_rows: Sequence[PhotoRow]) -> Iterator[str]:
    for reason, row_count in Counter(row.reason for row in rejected_rows).most_common():
        example = next(row for row in rejected_rows if row.reason == reason)
        detail = f": {example.detail}" if example.detail else ""
        yield f"  {row_count:,} rejected as {reason}, such as {example.location}{detail}"


def _report_decoding(rows: Sequence[PhotoRow], settings: Settings) -> Iterator[str]:
    """Decode an evenly spaced sample of the images of `rows`, and yield the result and each failure."""
    paths = [row.path for row in rows if row.path]
    sampled_paths = sorted(paths[:: max(1, len(paths) // MAX_DECODED_IMAGE_COUNT)][:MAX_DECODED_IMAGE_COUNT])
    failures = []
    for path in sampled_paths:
        try:
            load_image(path, 1, settings.source)
        except ImageError as error:
            failures.append(f"  {error.reason}: {path}: {error.detail}")
    if sampled_paths:
        yield f"{len(sampled_paths) - len(failures)} of {len(sampled_paths)} sampled images can be decoded"
        yield from failures
    elif any(row.image_url for row in rows):
        yield "The images are URLs, which are never fetched. `photogist urls` lists them for img2dataset."


def _format_coverage(rows: Sequence[PhotoRow]) -> Iterator[str]:
    yield "Kept rows with"
    row_counts = Counter(field for row in rows for field in _get_populated_fields(row))
    for field in _COVERAGE_FIELDS:
        if row_counts[field] or field in _MISSING_FIELD_EFFECTS:
            effect = "" if row_counts[field] else f"  missing: {_MISSING_FIELD_EFFECTS[field]}"
            yield f"  {'image' if field == 'path' else field:<11}{row_counts[field]:>6,}{effect}"


def _format_examples(rows: Sequence[PhotoRow]) -> Iterator[str]:
    yield "Sample rows"
    for row in rows:
        yield f"  {row.location}"
        values = _get_populated_fields(row)
        yield from (f"    {field:<11}{values[field]!r:.200}" for field in _EXAMPLE_FIELDS if field in values)


def _get_populated_fields(row: PhotoRow) -> dict[str, object]:
    values: dict[str, object] = {
        "photo_id": row.photo_id,
        "path": row.path,
        "tags": row.tags or None,
        "owner": row.owner,
        "faves": row.faves,
        "views": row.views,
        "rating": row.rating,
        "license": row.license,
        "source_url": row.source_url,
        "date_taken": row.date_taken,
        "context": row.context,
        "embedding": row.embedding,
        "attributes": row.attributes,
    }
    return {field: value for field, value in values.items() if value is not None}
