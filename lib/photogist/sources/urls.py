"""The image URLs of a source of any size, deduplicated and filtered as in a build."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

import msgspec

from photogist.sources.deduplication import deduplicate_group, get_dedup_key
from photogist.sources.rows import FATAL_REASONS, PhotoRow
from photogist.sources.source import Source, check_fatal_rows, get_fatal_details, iter_source_rows
from photogist.storage.external_sort import Record, sort_records


def iter_url_lines(source: Source) -> Iterator[bytes]:
    """Yield a JSON line of `id` and `url` for each kept photo that has no image, in the order of the source.

    Raise UsageError as `check_fatal_rows` does, before the first line. Memory is bounded by two external sorts.
    """
    return map(itemgetter(1), sort_records(_iter_numbered_lines(source)))


def _iter_numbered_lines(source: Source) -> Iterator[Record]:
    encode_row, decode_row = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder(tuple[int, PhotoRow]).decode
    keyed_rows = ((get_dedup_key(row), encode_row((index, row))) for index, row in enumerate(iter_source_rows(source)))
    fatal_rows: dict[str, PhotoRow] = {}
    for _, records in groupby(sort_records(keyed_rows), itemgetter(0)):
        indices, rows = zip(*(decode_row(content) for _, content in records), strict=True)
        for row in deduplicate_group(list(rows), source.settings):
            if row.reason in FATAL_REASONS:
                fatal_rows[row.reason] = min(row, fatal_rows.get(row.reason, row), key=lambda row: str(row.detail))
            elif row.image_url and not (row.reason or row.path):
                yield f"{min(indices):016x}", msgspec.json.encode({"id": row.photo_id, "url": row.image_url}) + b"\n"
    check_fatal_rows(get_fatal_details(fatal_rows.values()), source.settings)
