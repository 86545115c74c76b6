"""The row type and scan plan that every reader produces."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import chain
from operator import attrgetter

import msgspec
import pyarrow as pa

from photogist.settings.source import SourceSettings
from photogist.sources.tasks import Task, TaskRunner
from photogist.storage import filesystem
from photogist.tables.corpus import SOURCE_COLUMNS

ROW_SCHEMA = pa.schema(
    {column.name: column.type for column in SOURCE_COLUMNS}
    | dict.fromkeys(("location", "reason", "detail", "fingerprint", "attributes"), pa.string())
    | {"embedding": pa.binary(), "location_key": pa.int32()}
)

# The reason of the single row that replaces an unknown number of photos in a table file that cannot be read completely.
BROKEN_FILE = "broken_file"
# The reasons of rows whose visibility flags cannot be applied to a photo. `source.accept_losses` does not cover them.
UNREAD_FLAGS = "unread_flags"
UNMATCHED_FLAGS = "unmatched_flags"
FATAL_REASONS = (UNREAD_FLAGS, BROKEN_FILE, UNMATCHED_FLAGS)  # A cause precedes its possible effects.
FILE_COST_BYTES = 1000  # Opening a file takes about as long as reading this many bytes of a table.


class Redaction(IntEnum):
    """Why a row is reduced to a stub in the source cache. A higher level keeps less."""

    NONE = 0
    LICENSE = 1  # Its license is not allowed.
    WITHHELD = 2  # Its photo has a visibility flag, or it is a joined row without a photo.
    ERASED = 3  # A row with the same id is forgotten.
    FORGOTTEN = 4  # Its own id or owner is forgotten.


class PhotoRow(msgspec.Struct, gc=False, omit_defaults=True):
    """A photo as described by one row, record or file of a source. None means unknown.

    The fields up to `attributes` are the columns of `ROW_SCHEMA`. The encoded field names must not change, because
    deduplication breaks ties by comparing encoded rows.
    """

    location: str
    photo_id: str | None = None
    path: str | None = None
    owner: str | None = None
    license: str | None = None
    source_url: str | None = None
    tags: Sequence[str] = ()
    faves: int | None = None
    views: int | None = None
    rating: int | None = None
    date_taken: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    context: str | None = None
    reason: str | None = None  # The rejection reason.
    detail: str | None = None
    fingerprint: str | None = None
    embedding: bytes | None = None  # One int8 per dimension.
    location_key: int | None = None  # See `compute_location_key`. It is not published.
    attributes: str | None = None  # From `encode_attributes`.

    # The `VisibilityReason` and the detail of each flag.
    visibility_flags: tuple[tuple[str, str], ...] = msgspec.field(default=(), name="marks")
    # The Unix time of the photo's last change in the source.
    updated_at: float = msgspec.field(default=0, name="updated")
    # A joined row adds values to the row with the same id, and is not a photo by itself.
    is_joined: bool = msgspec.field(default=False, name="joined")
    # `photogist urls` prints it. It is never fetched.
    image_url: str | None = msgspec.field(default=None, name="picture_url")
    # Visibility flags that apply only if no joined row has this id.
    unlisted_flags: tuple[tuple[str, str], ...] = ()
    # The names that the photo's metadata marks as people.
    people: Sequence[str] = ()
    redaction: Redaction = Redaction.NONE


type RowReader = Task[Iterable[PhotoRow]]


@dataclass(frozen=True)
class Split:
    """The picklable unit of parallel work. The rows of each reader are cached separately."""

    readers: Sequence[RowReader]
    name: str | None = None  # Identifies a split of several readers while some of them change.
    use_threads: bool = False

    def __call__(self) -> Iterator[PhotoRow]:
        return chain.from_iterable(self.call_readers(range(len(self.readers))))

    def call_readers(self, indices: Iterable[int]) -> Iterator[Iterable[PhotoRow]]:
        """Yield the rows of each reader in `indices`."""
        if not self.use_threads:
            return (self.readers[index]() for index in indices)
        return iter(filesystem.map_files(lambda index: list(self.readers[index]()), indices, use_threads=True))


@dataclass(frozen=True)
class ScanPlan:
    """The splits and schema of a source."""

    iter_splits: Callable[[TaskRunner], Iterable[Split]]  # The runner reads headers and finds split boundaries.
    estimated_bytes: int  # The table size, plus `FILE_COST_BYTES` per individual file.
    has_unique_ids: bool = False
    can_mark_people: bool = False  # Whether a row can have `people`.
    lists_s3_images: bool = False  # Whether the rows name S3 objects whose statuses have to be looked up.
    context_headers: Sequence[str] = ("owner",)  # The valid values of `topics.column`.
    attribute_headers: Sequence[str] = ()  # The valid items of `source.attributes`.
    fields_by_header: dict[str, list[str]] = field(default_factory=dict)  # Empty if the source is not a table.
    notes: Sequence[str] = ()  # Printed by `--dry-run`.

    @property
    def is_table(self) -> bool:
        return bool(self.fields_by_header)

    @property
    def mapped_fields(self) -> set[str]:
        return set[str]().union(*self.fields_by_header.values())


def group_entries[Entry](
    entries: Sequence[Entry], get_name: Callable[[Entry], str], settings: SourceSettings
) -> Iterator[tuple[str, Sequence[Entry]]]:
    """Divide sorted `entries`, one per small file, into named groups that cost `settings.split_bytes` on average.

    A group starts where the hash of a name says so, so adding or removing an entry rarely affects another group.
    """
    min_length = max(1, settings.split_bytes // FILE_COST_BYTES // 2)
    start_index, group_name = 0, ""
    for index, name in enumerate(map(get_name, entries)):
        length = index - start_index
        if length >= min_length and (length >= 8 * min_length or zlib.crc32(ascii(name).encode()) % min_length == 0):
            yield group_name, entries[start_index:index]
            start_index, group_name = index, name
    if entries:
        yield group_name, entries[start_index:]


def convert_to_arrow(rows: Sequence[PhotoRow]) -> pa.Table:
    """Return `rows` as a table of `ROW_SCHEMA`."""
    columns = [pa.array(list(map(attrgetter(column.name), rows)), column.type) for column in ROW_SCHEMA]
    return pa.table(columns, schema=ROW_SCHEMA)
