"""The size limits of one row, which keep it below the size of an Arrow batch in every stage."""

import msgspec

from photogist.sources.rows import PhotoRow

MAX_ROW_BYTES = 250_000  # Of the mapped values. Columns that are not mapped, and image bytes, do not count.
MAX_TAG_COUNT = 10_000
MAX_CELL_LENGTH = 1_000_000  # A longer cell of tags or embedding is not parsed, because parsing multiplies its size.
MAX_NAME_LENGTH = 4096  # A rejected row keeps its id and owner up to this length.

_encode_row = msgspec.msgpack.Encoder().encode


def limit_row_size(row: PhotoRow) -> PhotoRow:
    """Return `row`, or a `too_large` row with its id, owner and visibility flags if it exceeds a limit."""
    if len(row.tags) > MAX_TAG_COUNT:
        detail = f"The row has {len(row.tags):,} tags, and the limit is {MAX_TAG_COUNT:,}"
    elif (byte_count := len(_encode_row(row))) > MAX_ROW_BYTES:
        detail = f"The row has {byte_count:,} bytes, and the limit is {MAX_ROW_BYTES:,}"
    else:
        return row
    return PhotoRow(
        row.location[:MAX_NAME_LENGTH],
        _drop_long_name(row.photo_id),
        owner=_drop_long_name(row.owner),
        reason="too_large",
        detail=detail,
        visibility_flags=tuple(dict(row.visibility_flags).items()),  # One flag per reason.
        is_joined=row.is_joined,
    )


def _drop_long_name(name: str | None) -> str | None:
    return name if name and len(name) <= MAX_NAME_LENGTH else None
