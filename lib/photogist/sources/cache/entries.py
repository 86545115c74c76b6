"""The cached rows of each split: one file, with a segment for each of the split's readers.

A build passes over its splits in three steps: `read_split` yields rows from the cache or the source, `resolve_groups`
deduplicates them and reports what may be stored, and `write_entry` applies those reports.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field

import msgspec

from photogist.settings.source import SourceSettings
from photogist.sources.cache.files import get_parser_version, read_cache_file, write_cache_file
from photogist.sources.cache.plans import PLAN_FILE_NAME
from photogist.sources.cache.redaction import RedactionPolicy, is_unconditionally_kept, resolve_group
from photogist.sources.deduplication import get_dedup_key
from photogist.sources.people import has_person_name, pop_person_keys
from photogist.sources.rows import PhotoRow, Redaction, Split
from photogist.sources.tasks import hash_value
from photogist.storage import filesystem

MAX_ENTRY_BYTES = 300_000_000  # An entry is held in memory, so a split with more is not cached.
# The rejections that follow from the bytes of a file. Any other can be transient.
_CACHEABLE_REASONS = frozenset(
    {None, "download_failed", "duplicate", "empty", "malformed", "not_a_photo", "too_large", "truncated", "video"}
)

_encode = msgspec.msgpack.Encoder().encode
_decode_row = msgspec.msgpack.Decoder(PhotoRow).decode

# By the row's index in its split, the encoded row to store, or None if its segment must not be stored.
type RowUpdates = dict[int, bytes | None]


class Segment(msgspec.Struct, array_like=True):
    rows: list[bytes]
    person_digests: list[str]  # Of the names that these rows mark as people.


class SegmentInfo(msgspec.Struct, array_like=True):
    key: str | None  # None if the reader's result must not be cached.
    row_count: int
    person_digests: list[str]


class Manifest(msgspec.Struct, array_like=True, tag=0):
    """The segments that a split has in this build."""

    split_index: int
    entry_name: str
    segments: list[SegmentInfo]
    is_changed: bool


class TrackedRow(msgspec.Struct, array_like=True, gc=False, tag=1):
    row: PhotoRow
    split_index: int
    row_index: int
    is_cacheable: bool = True
    content: bytes | None = None  # The row as parsed, before its image is looked up, if it is new and cacheable.


@dataclass
class ResolvedRows:
    rows: list[PhotoRow] = field(default_factory=list)
    updates_by_split: defaultdict[int, RowUpdates] = field(default_factory=lambda: defaultdict(dict))
    is_stale: bool = False


@dataclass(frozen=True)
class PersonKeys:
    """The set of person keys whose keyed digests are `digests`."""

    digests: Set[str]
    policy: RedactionPolicy

    def __contains__(self, person_key: object) -> bool:
        return self.policy.hash_name(str(person_key)) in self.digests


@dataclass(frozen=True)
class RowCache:
    """The entries in `directory`. If that is None, every split is read from the source and nothing is stored."""

    directory: str | None
    policy: RedactionPolicy
    salt: str

    @classmethod
    def open(cls, directory: str | None, policy: RedactionPolicy) -> RowCache:
        """Stubs depend on `policy`, so a change to it invalidates every entry."""
        salt = hash_value((get_parser_version(), list(policy.keys), sorted(policy.forgotten_digests)))
        return cls(directory, policy, salt)

    def get_entry_name(self, split: Split) -> str:
        return hash_value((self.salt, split.name or split.readers))

    def delete_other_entries(self, splits: Iterable[Split]) -> None:
        """Delete every file of `directory` except for the plan and the entries of `splits`."""
        if self.directory:
            unused_names = filesystem.list_files(self.directory).keys() - map(self.get_entry_name, splits)
            locations = [f"{self.directory}/{name}" for name in unused_names - {PLAN_FILE_NAME}]
            list(filesystem.map_files(filesystem.delete_file, locations, filesystem.is_remote(self.directory)))

    def read_split(self, split_index: int, split: Split) -> Iterator[TrackedRow | Manifest]:
        """Yield the rows of `split`, and then its manifest. Call only the readers that have no segment."""
        entry_name = self.get_entry_name(split)
        entry = _read_entry(f"{self.directory}/{entry_name}") if self.directory else {}
        keys = [reader.compute_key(self.salt) if self.directory else None for reader in split.readers]
        new_results = split.call_readers([index for index, key in enumerate(keys) if key not in entry])
        segments, start_index, remaining_bytes = [], 0, MAX_ENTRY_BYTES
        for key in keys:
            if key and (segment := entry.get(key)):
                for row_index, content in enumerate(segment.rows, start_index):
                    yield TrackedRow(_decode_row(content), split_index, row_index)
                segments.append(SegmentInfo(key, len(segment.rows), segment.person_digests))
            else:
                person_keys, row_index = set[str](), start_index
                for row in next(new_results):
                    if row.people:
                        person_keys |= pop_person_keys([row])
                    if self.policy.forgotten_digests and self.policy.is_forgotten(row):
                        row = self.policy.redact_row(row, Redaction.FORGOTTEN)
                    if key and row.reason in _CACHEABLE_REASONS and remaining_bytes > 0:
                        remaining_bytes -= len(content := _encode(row))
                        yield TrackedRow(row, split_index, row_index, True, content)
                    else:
                        yield TrackedRow(row, split_index, row_index, False)
                    row_index += 1
                person_digests = sorted(map(self.policy.hash_name, person_keys))
                segments.append(SegmentInfo(key, row_index - start_index, person_digests))
            start_index += segments[-1].row_count
        yield Manifest(split_index, entry_name, segments, is_changed=entry.keys() != set(filter(None, keys)))

    def resolve_groups(self, groups: Iterable[Sequence[TrackedRow]], settings: SourceSettings) -> ResolvedRows:
        """Deduplicate each of `groups`, and collect the changes to the entries that its rows came from."""
        resolved = ResolvedRows()
        for group in groups:
            if len(group) == 1 and is_unconditionally_kept((tracked := group[0]).row, settings):
                resolved.rows.append(tracked.row)
                if tracked.content:
                    resolved.updates_by_split[tracked.split_index][tracked.row_index] = tracked.content
                continue
            output_rows, stubs, is_cacheable, is_stale = resolve_group(
                [tracked.row for tracked in group], self.policy, settings
            )
            resolved.rows += output_rows
            resolved.is_stale |= is_stale
            for index, tracked in enumerate(group if self.directory else ()):
                content = tracked.content if is_cacheable else None
                if stubs and stubs[index] is not tracked.row:
                    content = _encode(stubs[index]) if tracked.is_cacheable else None
                if content or not is_cacheable:
                    resolved.updates_by_split[tracked.split_index][tracked.row_index] = content
        return resolved

    def write_entry(self, manifest: Manifest, updates: RowUpdates, person_keys: Container[str] | None) -> None:
        """Apply `updates` to the entry of `manifest`. Omit the segments whose tags have one of `person_keys`."""
        if not self.directory or not (manifest.is_changed or updates or person_keys is not None):
            return
        location = f"{self.directory}/{manifest.entry_name}"
        old_entry, new_entry, start_index = _read_entry(location), {}, 0
        for info in manifest.segments:
            old_segment = old_entry.get(info.key) if info.key else None
            old_rows = old_segment.rows if old_segment else [None] * info.row_count
            contents = [updates.get(row_index, content) for row_index, content in enumerate(old_rows, start_index)]
            start_index += info.row_count
            rows = [content for content in contents if content]
            has_names = person_keys is not None and any(
                has_person_name(_decode_row(row).tags, person_keys) for row in rows
            )
            if info.key and len(rows) == info.row_count and not has_names:
                new_entry[info.key] = Segment(rows, info.person_digests)
        _replace_entry(location, old_entry, new_entry)


def evict_photos(location: str, photo_ids: Iterable[str]) -> None:
    """Remove the segments that have a row of one of `photo_ids` from the entry at `location`."""
    dedup_keys, old_entry = {get_dedup_key(PhotoRow("", photo_id)) for photo_id in photo_ids}, _read_entry(location)
    new_entry = {
        key: segment
        for key, segment in old_entry.items()
        if dedup_keys.isdisjoint(get_dedup_key(_decode_row(row)) for row in segment.rows)
    }
    _replace_entry(location, old_entry, new_entry)


def list_entries(directory: str) -> list[str]:
    return [f"{directory}/{name}" for name in filesystem.list_files(directory) if name != PLAN_FILE_NAME]


def _read_entry(location: str) -> Mapping[str, Segment]:
    return read_cache_file(location, dict[str, Segment]) or {}


def _replace_entry(location: str, old_entry: Mapping[str, Segment], new_entry: Mapping[str, Segment]) -> None:
    if not new_entry:
        filesystem.delete_file(location)
    elif new_entry != old_entry:
        write_cache_file(location, new_entry)
