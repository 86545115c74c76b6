"""The steps of ingestion as functions of Arrow batches, between which a caller groups the records."""

import pickle
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass
from itertools import batched, groupby
from operator import itemgetter
from typing import Any

import msgspec
import pyarrow as pa

from photogist.settings.source import SourceSettings
from photogist.sources.cache.entries import Manifest, PersonKeys, RowCache, RowUpdates, TrackedRow
from photogist.sources.fingerprints import FINGERPRINT_BATCH_SIZE, Fingerprinter, get_s3_object_uri
from photogist.sources.rows import ROW_SCHEMA, convert_to_arrow

BATCH_ROW_COUNT = 5000

SPLIT_SCHEMA = pa.schema({"split_index": pa.int32(), "split": pa.binary()})
KEYED_SCHEMA = pa.schema({"key": pa.string(), "record": pa.binary()})
# Keys with one prefix are a range of a directory's listing.
PATH_SCHEMA = pa.schema({"prefix": pa.string(), "key": pa.string(), "record": pa.binary()})
PHOTO_SCHEMA = ROW_SCHEMA.append(pa.field("owner_digest", pa.string()))
# A report is a manifest, or updates to the entry of one split.
REPORT_SCHEMA = pa.schema(
    {"split_index": pa.int32(), "report": pa.binary(), "person_digests": pa.list_(pa.string()), "is_stale": pa.bool_()}
)
RESOLVED_SCHEMA = pa.unify_schemas([PHOTO_SCHEMA, REPORT_SCHEMA])  # A row fills the columns of one of the two.
STATUS_SCHEMA = pa.schema({"is_stale": pa.bool_()})

type Batches = Iterator[pa.RecordBatch]
type _Record = TrackedRow | Manifest

_encode = msgspec.msgpack.Encoder().encode
_decode_record = msgspec.msgpack.Decoder(TrackedRow | Manifest).decode
_decode_report = msgspec.msgpack.Decoder(Manifest | dict[int, bytes | None]).decode


@dataclass(frozen=True)
class IngestSteps:
    cache: RowCache
    settings: SourceSettings

    def read_keyed(self, splits: Batches) -> Batches:
        """Convert `SPLIT_SCHEMA` to `KEYED_SCHEMA`, keyed by id."""
        return self._encode_keyed(self._fingerprint(self._read_splits(splits)))

    def read_by_path(self, splits: Batches) -> Batches:
        """Convert `SPLIT_SCHEMA` to `PATH_SCHEMA`, so that each page of a listing is requested by one task."""
        for records in batched(self._read_splits(splits), BATCH_ROW_COUNT, strict=False):
            paths = [record.row.path if isinstance(record, TrackedRow) else None for record in records]
            prefixes = [
                uri[: uri.rindex("/") + 2] if (uri := path and get_s3_object_uri(path)) else str(index)
                for index, path in enumerate(paths)
            ]
            yield pa.record_batch([prefixes, paths, list(map(_encode, records))], schema=PATH_SCHEMA)

    def fingerprint_keyed(self, batches: Batches) -> Batches:
        """Convert `PATH_SCHEMA`, sorted by key, to `KEYED_SCHEMA`."""
        return self._encode_keyed(self._fingerprint(map(_decode_record, _iter_column(batches, "record"))))

    def resolve_keyed(self, batches: Batches) -> Batches:
        """Convert `KEYED_SCHEMA`, sorted by key, to `RESOLVED_SCHEMA`."""
        groups = groupby(_iter_columns(batches, "key", "record"), itemgetter(0))
        return self._resolve([_decode_record(record) for _, record in group] for _, group in groups)

    def resolve_unique(self, splits: Batches) -> Batches:
        """Convert `SPLIT_SCHEMA` to `RESOLVED_SCHEMA`, for a source whose ids are unique."""
        return self._resolve([record] for record in self._fingerprint(self._read_splits(splits)))

    def write_entries(self, person_digests: Set[str], reports: Batches) -> Batches:
        """Apply `REPORT_SCHEMA`, sorted by split, to the cache. Yield a row of `STATUS_SCHEMA` per stale split."""
        # Unless names are published, the cache omits those that only another photo marks.
        has_names = person_digests and not self.settings.people
        person_keys = PersonKeys(person_digests, self.cache.policy) if has_names else None
        for _, group in groupby(_iter_columns(reports, "split_index", "report", "is_stale"), itemgetter(0)):
            updates: RowUpdates = {}
            has_stale_rows = False
            for _, content, is_stale in group:
                has_stale_rows |= is_stale
                if isinstance(report := _decode_report(content), Manifest):
                    manifest = report
                else:
                    updates |= report
            self.cache.write_entry(manifest, updates, person_keys)
            if has_stale_rows:
                yield pa.record_batch([[True]], schema=STATUS_SCHEMA)

    def _read_splits(self, splits: Batches) -> Iterator[_Record]:
        for split_index, split in _iter_columns(splits, "split_index", "split"):
            yield from self.cache.read_split(split_index, pickle.loads(split))

    def _fingerprint(self, records: Iterable[_Record]) -> Iterator[_Record]:
        fingerprinter = Fingerprinter(self.settings)
        for batch in batched(records, FINGERPRINT_BATCH_SIZE, strict=False):
            fingerprinter.fingerprint_rows([record.row for record in batch if isinstance(record, TrackedRow)])
            yield from batch

    def _encode_keyed(self, records: Iterable[_Record]) -> Batches:
        get_key = self.cache.policy.get_group_key
        for batch in batched(records, BATCH_ROW_COUNT, strict=False):
            keys = [get_key(each.row) if isinstance(each, TrackedRow) else f"#{each.split_index}" for each in batch]
            yield pa.record_batch([keys, list(map(_encode, batch))], schema=KEYED_SCHEMA)

    def _resolve(self, groups: Iterable[list[Any]]) -> Batches:
        for batch in batched(groups, BATCH_ROW_COUNT, strict=False):
            resolved = self.cache.resolve_groups(
                (group for group in batch if isinstance(group[0], TrackedRow)), self.settings
            )
            photos = convert_to_arrow(resolved.rows)
            owner_digests = [row.owner if row.reason else None for row in resolved.rows]
            owners = [None if row.reason else row.owner for row in resolved.rows]
            photos = photos.drop_columns("owner").append_column("owner", pa.array(owners, pa.string()))
            yield from _widen(photos.append_column("owner_digest", pa.array(owner_digests, pa.string())))
            reports: list[tuple[int, bytes, list[str] | None, bool]] = [
                (split_index, _encode(updates), None, resolved.is_stale)
                for split_index, updates in resolved.updates_by_split.items()
            ]
            for manifest in (group[0] for group in batch if isinstance(group[0], Manifest)):
                person_digests = sorted({digest for info in manifest.segments for digest in info.person_digests})
                reports.append((manifest.split_index, _encode(manifest), person_digests, False))
            if reports:
                yield from _widen(pa.table(list(map(list, zip(*reports, strict=True))), schema=REPORT_SCHEMA))


def _widen(table: pa.Table) -> Batches:
    """Add the other columns of `RESOLVED_SCHEMA` to `table`, as nulls."""
    columns = [
        table[column.name] if column.name in table.column_names else pa.nulls(len(table), column.type)
        for column in RESOLVED_SCHEMA
    ]
    return iter(pa.table(columns, schema=RESOLVED_SCHEMA).to_batches())


def _iter_column(batches: Batches, name: str) -> Iterator[Any]:
    return (value for batch in batches for value in batch[name].to_pylist())


def _iter_columns(batches: Batches, *names: str) -> Iterator[tuple[Any, ...]]:
    return (row for batch in batches for row in zip(*(batch[name].to_pylist() for name in names), strict=True))
