"""Resolution of the paths in `selection.pin` and `selection.ban` to photo ids."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import msgspec

from photogist.errors import UsageError
from photogist.photo_ids import expand_id_forms
from photogist.settings import Settings
from photogist.storage.filesystem import resolve_location


def resolve_photo_references(settings: Settings, photos: Iterable[tuple[str, str | None]]) -> Settings:
    """Return `settings` with each pinned or banned path replaced by the ids of the `photos` (id, path) that have it.

    An id takes precedence over a path, and a relative path starts at the working directory. A value that matches
    neither is kept. Raise `UsageError` if a photo is then both pinned and banned.
    """
    selection = settings.selection
    if not selection.pin and not selection.ban:
        return settings
    photo_ids, ids_by_path = set[str](), defaultdict[str | None, list[str]](list)
    for photo_id, path in photos:
        photo_ids.add(photo_id)
        ids_by_path[path].append(photo_id)

    def resolve_reference(reference: str) -> list[str]:
        if not photo_ids.isdisjoint(expand_id_forms([reference])):
            return [reference]
        return next((ids_by_path[path] for path in expand_references([reference]) if path in ids_by_path), [reference])

    def resolve_references(references: Sequence[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(photo_id for reference in references for photo_id in resolve_reference(reference)))

    pinned_ids, banned_ids = resolve_references(selection.pin), resolve_references(selection.ban)
    try:
        selection = msgspec.structs.replace(selection, pin=pinned_ids, ban=banned_ids)
    except ValueError as error:  # From the validation of the section.
        raise UsageError(f"{error}.") from None
    return msgspec.structs.replace(settings, selection=selection)


def expand_references(references: Iterable[str]) -> list[str]:
    """Return every id and path that one of `references` can match."""
    return expand_id_forms(form for reference in references for form in (reference, _resolve_path(reference)))


def _resolve_path(reference: str) -> str:
    try:
        return resolve_location(reference)
    except RuntimeError:  # It starts with `~` and the name of no user.
        return reference
