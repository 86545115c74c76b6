"""The current edits as they apply to one build's tables, so that readers need not wait for the next build."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property

import msgspec

from photogist.edits.corrections import Corrections, PhotoCorrections, fold_edits
from photogist.edits.records import Edit
from photogist.lake.build_tables import BuildTables
from photogist.lake.builds import Build
from photogist.lake.directory import LakeDirectory
from photogist.lake.edit_log import get_edits_version, read_edits
from photogist.settings import Settings
from photogist.topic_constants import REST_TOPIC


class EditOverlay:
    """One version of the edits over the `tables` of a build. Without `edits`, it changes nothing and reads nothing."""

    def __init__(self, tables: BuildTables, build: Build, edits: Sequence[Edit]) -> None:
        self.tables = tables
        self.corrections = _fold_for_build(tables, build, edits) if edits else Corrections()

    def get_photo_corrections(self, topic_id: str | None, photo_ids: Collection[str] | None = None) -> PhotoCorrections:
        """Return the corrections of `topic_id`, with each ban extended to the photo's near-duplicates.

        With `photo_ids`, the result is valid only for those photos, and costs nothing per edit of any other.
        """
        if not self.corrections.photo_edits:
            return PhotoCorrections()
        corrections = self.corrections
        if photo_ids is not None:
            related_ids = {*photo_ids}.union(*(self.copies.get(photo_id, ()) for photo_id in photo_ids))
            indices = sorted(index for photo_id in related_ids for index in self._edit_indices.get(photo_id, ()))
            corrections = replace(corrections, photo_edits=tuple(corrections.photo_edits[index] for index in indices))
        return corrections.get_photo_corrections(topic_id, self.copies)

    @cached_property
    def copies(self) -> dict[str, list[str]]:
        """Each near-duplicate's group, itself included, by its id. `selection.candidates` bounds their number."""
        groups: dict[str, list[str]] = {}
        for row in self.tables.read_rows("duplicates", ["photo_id", "duplicate_of"]):
            group = groups[row["photo_id"]] = groups.setdefault(row["duplicate_of"], [row["duplicate_of"]])
            group.append(row["photo_id"])
        return groups

    @cached_property
    def _edit_indices(self) -> dict[str, list[int]]:
        indices = defaultdict(list)
        for index, edit in enumerate(self.corrections.photo_edits):
            indices[edit.photo_id].append(index)
        return indices


class OverlayCache:
    """Holds the overlay of the latest edits. It is thread-safe."""

    def __init__(self, directory: LakeDirectory, build: Build, tables: BuildTables) -> None:
        self._directory, self._build, self._tables = directory, build, tables
        self._entry: tuple[object, EditOverlay] | None = None

    def get_overlay(self) -> EditOverlay:
        version, entry = get_edits_version(self._directory), self._entry
        if entry is None or entry[0] != version:
            entry = self._entry = version, EditOverlay(self._tables, self._build, read_edits(self._directory))
        return entry[1]


def get_excluded_ids(topic_id: str | None, corrections: PhotoCorrections) -> frozenset[str]:
    """Return the photos that `topic_id` must not show. `_rest` keeps the removed ones, since they belong there."""
    return corrections.bans if topic_id == REST_TOPIC else corrections.bans | corrections.removed


def _fold_for_build(tables: BuildTables, build: Build, edits: Sequence[Edit]) -> Corrections:
    """Fold `edits` with the pins and bans of the build's settings. A merge counts once the build has applied it."""
    source_ids = {edit.topic_id or "" for edit in edits if edit.action == "merge"}
    rows = tables.read_rows("topics", ["topic_id"], topic_id=source_ids) if source_ids else []
    unmerged_ids = {row["topic_id"] for row in rows}
    settings = Settings(selection=msgspec.json.decode(build.settings, type=Settings).selection)
    return fold_edits((edit for edit in edits if edit.action != "merge" or edit.topic_id not in unmerged_ids), settings)
