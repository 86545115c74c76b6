"""Resolving the arguments of `forget` to photo ids and digests, without a JVM."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from deltalake import DeltaTable

from photogist.errors import UsageError
from photogist.lake.builds import translate_table_errors
from photogist.lake.directory import LakeDirectory
from photogist.lake.edit_log import read_edit_rows
from photogist.lake.erasure import Erasure, compute_digest, compute_unkeyed_digest, read_keys, read_pending_erasure
from photogist.lake.integrity import LakeInspection, open_versions
from photogist.lake.scan import ColumnFilter, read_table_rows
from photogist.photo_ids import expand_id_forms
from photogist.storage.delta import find_delta_table
from photogist.tables import FEATURES, FORGOTTEN, PHOTOS, REJECTS


@dataclass(frozen=True)
class ErasureTargets:
    photo_ids: frozenset[str]  # The named photos, those of the owners, and every photo with the same image bytes.
    owners: frozenset[str]
    recipes_by_image: dict[str, str]  # The extractor version of each image digest.

    def to_erasure(self, key: str) -> Erasure:
        """Key the digests. An owner's photos are listed individually too, in case the owner is renamed."""
        entries: dict[str, str | None] = {compute_digest(key, "photo", photo_id): None for photo_id in self.photo_ids}
        entries |= {compute_digest(key, "owner", owner): None for owner in self.owners}
        entries |= {compute_digest(key, "image", digest): recipe for digest, recipe in self.recipes_by_image.items()}
        return Erasure(self.photo_ids, entries, has_owners=bool(self.owners))


def resolve_targets(
    directory: LakeDirectory, inspection: LakeInspection, photo_ids: Collection[str], owners: Collection[str]
) -> ErasureTargets:
    """Search all kept builds and the edits. Raises UsageError for an unknown name, so that a typo deletes no build."""
    keys = read_keys(directory)
    photos, rejects, features = (
        open_versions(directory, inspection, table, inspection.builds, includes_latest=True)
        for table in (PHOTOS, REJECTS, FEATURES)
    )
    owners_by_digest = {digest: owner for owner in owners for digest in _list_digests(keys, "owner", owner)}
    with translate_table_errors(directory.uri):
        owned_photos = _read_rows(photos, ["photo_id", "owner"], owner=owners)
        owned_rejects = _read_rows(rejects, ["photo_id", "owner_digest"], owner_digest=owners_by_digest.keys())
        named_rows = _read_rows([*photos, *rejects, *features], ["photo_id"], photo_id=expand_id_forms(photo_ids))
        edit_rows = [row for row in read_edit_rows(directory) if row["photo_id"]]  # They outlive the kept builds.
        named_rows += edit_rows
        known_owners = {row["owner"] for row in owned_photos}
        known_owners |= {owners_by_digest.get(row["owner_digest"]) for row in owned_rejects + edit_rows}
        _check_forgotten(
            directory, keys, "photo", set(photo_ids) - {*expand_id_forms(row["photo_id"] for row in named_rows)}
        )
        _check_forgotten(directory, keys, "owner", set(owners) - known_owners)

        target_ids = {
            *expand_id_forms([*photo_ids, *filter(None, (row["photo_id"] for row in owned_photos + owned_rejects))])
        }
        image_rows = _read_rows(features, ["digest", "recipe"], photo_id=target_ids)
        recipes_by_image = {row["digest"]: row["recipe"] for row in image_rows}
        for build in inspection.builds:  # `photos` has the digests too, in case `features` is damaged.
            build_photos = open_versions(directory, inspection, PHOTOS, [build], includes_latest=False)
            digests = filter(None, (row["digest"] for row in _read_rows(build_photos, ["digest"], photo_id=target_ids)))
            recipes_by_image |= dict.fromkeys(digests, build.recipe)
        copies = _read_rows([*photos, *features], ["photo_id"], digest=recipes_by_image.keys())
    target_ids |= {row["photo_id"] for row in copies}
    return ErasureTargets(frozenset(target_ids), frozenset(owners), recipes_by_image)


def _read_rows(tables: Sequence[DeltaTable], columns: Sequence[str], **where: ColumnFilter) -> list[dict[str, Any]]:
    return [row for table in tables if all(where.values()) for row in read_table_rows(table, columns, **where)]


def _list_digests(keys: Sequence[str], kind: str, name: str) -> list[str]:
    """Return every digest under which the lake may store `name`, including that of lake format 1."""
    return [compute_unkeyed_digest(kind, name), *(compute_digest(key, kind, name) for key in keys)]


def _check_forgotten(directory: LakeDirectory, keys: Sequence[str], kind: str, names: Collection[str]) -> None:
    """Raise UsageError unless each of `names` is already forgotten, so that repeating a `forget` is not an error."""
    table, erasure = find_delta_table(directory.get_uri(FORGOTTEN.name)), read_pending_erasure(directory)
    for name in sorted(names):
        digests = _list_digests(keys, kind, name)
        is_pending = erasure and erasure.recipes_by_digest.keys() & digests
        if not is_pending and not (table and read_table_rows(table, ["digest"], digest=digests)):
            raise UsageError(f"No build in {directory.uri} holds the {kind} {name!r}. Nothing was changed.")
