"""Deduplication that also decides what the cache may hold of each row.

Another file can withhold a row: a joined table, or a duplicate. The decision is therefore made for each group, and
made again in every build. A withheld group is reduced to stubs, from which the same `rejects` rows follow.
"""

import hashlib
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from photogist.settings.source import SourceSettings
from photogist.sources.deduplication import deduplicate_group, get_dedup_key, get_redaction
from photogist.sources.rows import PhotoRow, Redaction


@dataclass(frozen=True)
class RedactionPolicy:
    """The secret keys of a lake, and the digests of what it has forgotten."""

    keys: Sequence[str]  # The first is for new digests.
    forgotten_digests: Set[str]
    compute_digest: Callable[[str, str, str], str]  # Takes a key, a kind and a name.
    forgotten_reason: str

    def hash_name(self, name: str) -> str:
        """Return a keyed digest of `name` that is cheaper than `compute_digest`, and is used only by the cache."""
        return hashlib.blake2s(f"{self.keys[0]}{name}".encode(), digest_size=16).hexdigest()

    def get_group_key(self, row: PhotoRow) -> str:
        """Return the key that groups `row` with its duplicates, including the stubs that have no id."""
        if not self.forgotten_digests:
            return get_dedup_key(row)
        return row.location if row.redaction >= Redaction.ERASED else self.hash_name(get_dedup_key(row))

    def is_forgotten(self, row: PhotoRow) -> bool:
        return any(
            self.compute_digest(key, kind, name) in self.forgotten_digests
            for key in self.keys
            for kind, name in (("photo", row.photo_id), ("owner", row.owner))
            if name is not None
        )

    def redact_row(self, row: PhotoRow, redaction: Redaction) -> PhotoRow:
        """Return the stub of `row`. Its `owner` is a digest. From `ERASED` on, its `location` is its group key."""
        if row.redaction >= redaction:
            return row
        if redaction >= Redaction.ERASED:
            return PhotoRow(self.get_group_key(row), is_joined=row.is_joined, redaction=redaction)
        return PhotoRow(
            row.location,
            row.photo_id,
            owner=self.get_owner_digest(row),
            license=row.license if redaction == Redaction.LICENSE else None,
            visibility_flags=row.visibility_flags,
            is_joined=row.is_joined,
            unlisted_flags=row.unlisted_flags,
            redaction=redaction,
        )

    def get_owner_digest(self, row: PhotoRow) -> str | None:
        if row.owner is None or row.redaction:
            return row.owner
        return self.compute_digest(self.keys[0], "owner", row.owner)


class GroupResult(NamedTuple):
    output_rows: Iterable[PhotoRow]  # A rejected one has only the columns of `rejects`, and a digest as its `owner`.
    stubs: Sequence[PhotoRow] | None = None  # One for each input row, if the photo is withheld.
    is_cacheable: bool = True
    is_stale: bool = False  # A stub lacks values that are needed now, so its file has to be read again.


def resolve_group(rows: list[PhotoRow], policy: RedactionPolicy, settings: SourceSettings) -> GroupResult:
    """Deduplicate `rows`, which have one group key and can include stubs."""
    is_forgotten = any(row.redaction == Redaction.FORGOTTEN for row in rows)
    redaction = Redaction.ERASED if is_forgotten else get_redaction(rows, settings)
    if any(redaction < row.redaction < Redaction.FORGOTTEN for row in rows):
        return GroupResult((), is_cacheable=False, is_stale=True)
    if not redaction:
        output_rows = deduplicate_group(list(rows), settings)
        # Stubs could not reproduce a choice between licenses, and an unreadable file can have a visibility flag.
        is_cacheable = len(rows) == 1 or output_rows[0].reason not in ("license", "unreadable")
        return GroupResult([_redact_if_rejected(row, policy) for row in output_rows], None, is_cacheable)
    stubs = [policy.redact_row(row, redaction) for row in rows]
    if is_forgotten:
        return GroupResult([PhotoRow("", reason=policy.forgotten_reason) for row in rows if not row.is_joined], stubs)
    output_rows = deduplicate_group(list(map(msgspec.structs.replace, stubs)), settings)
    return GroupResult([_create_reject(row, row.owner) for row in output_rows], stubs)


def is_unconditionally_kept(row: PhotoRow, settings: SourceSettings) -> bool:
    """Return whether `resolve_group` would leave `row` unchanged if it has no duplicate."""
    has_flags = row.visibility_flags or row.unlisted_flags
    return not (has_flags or row.reason or row.redaction or row.is_joined or settings.licenses)


def _redact_if_rejected(row: PhotoRow, policy: RedactionPolicy) -> PhotoRow:
    return _create_reject(row, policy.get_owner_digest(row)) if row.reason else row


def _create_reject(row: PhotoRow, owner_digest: str | None) -> PhotoRow:
    return PhotoRow(row.location, row.photo_id, owner=owner_digest, reason=row.reason, detail=row.detail)
