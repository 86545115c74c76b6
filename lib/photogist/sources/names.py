"""Comparison and lookup of names regardless of Unicode normalization. macOS writes NFD, and most other programs NFC."""

import unicodedata

from photogist.storage import filesystem

_MAX_DIRECTORY_DEPTH = 100  # Bounds the recursion.

DirectoryListings = dict[str, dict[str, str]]  # The locations in each directory, keyed by normalized name.


def normalize_name(name: str) -> str:
    """Return the form in which ids and file names are compared. Stored ids keep the form that the source has."""
    return unicodedata.normalize("NFC", name)


def find_equivalent_location(location: str, listings: DirectoryListings) -> str | None:
    """Return an existing location that equals `location` after normalization, or None. `listings` is a cache."""
    if filesystem.file_exists(location):
        return location
    if location.isascii() or location.count("/") > _MAX_DIRECTORY_DEPTH:
        return None
    parent, _, name = location.rpartition("/")
    if parent not in listings:
        listings[parent] = _list_locations(parent or "/", listings)
    return listings[parent].get(normalize_name(name))


def _list_locations(directory: str, listings: DirectoryListings) -> dict[str, str]:
    if not (stored_directory := find_equivalent_location(directory, listings)):
        return {}
    try:
        names = filesystem.list_names(stored_directory)
    except OSError:  # The caller rejects the image as missing.
        return {}
    return {normalize_name(name): filesystem.join_location(stored_directory, name) for name in names}
