"""The manifest of an output directory, which tells the files that photogist wrote from the user's files."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from photogist.storage.filesystem import is_remote, resolve_location, to_local_path

MANIFEST_NAME = ".photogist-outputs.json"

# Version 0.1 wrote no manifest. The header of its `picks.csv` identifies these files.
UNLISTED_SUMMARY_NAMES = frozenset({"picks.csv", "index.html", "contact-sheet.jpg"})
UNLISTED_PICKS_HEADER = (
    b"rank,photo_id,path,cluster_id,score,representativeness,attractiveness,semantic_score,stands_for,"
    b"reason,owner,license,source_url,x,y\r\n"
)


class OutputEntry(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    sha256: str
    copied_from: str | None = None  # For a copy of a photo, `format_source_reference` of its source.


def read_manifest(directory: Path) -> list[OutputEntry]:
    """Return the entries of `directory`. A missing or corrupt manifest has none, so that no file is replaced."""
    try:
        return msgspec.json.decode(read_file_head(directory / MANIFEST_NAME, -1), type=list[OutputEntry])
    except msgspec.DecodeError, UnicodeError:
        return []


def encode_manifest(entries: Iterable[OutputEntry]) -> bytes:
    return msgspec.json.format(msgspec.json.encode(list(dict.fromkeys(entries))))


def format_source_reference(source: str, directory: Path) -> str:
    """Return `source` relative to `directory`, so that it stays valid if both move. A URI is returned as it is."""
    location = resolve_location(source)
    if is_remote(location):
        return location
    return os.path.relpath(Path(to_local_path(location)).resolve(), directory.resolve())


def find_output_names(directory: Path, file_names: Collection[str], source_directory: Path) -> set[str]:
    """Return those of `file_names` in `directory` that are outputs, and so not part of `source_directory`.

    A copy of a photo from outside `source_directory` is an ordinary input, so that copied picks can be summarized.
    """
    output_names: set[str] = set()
    if "picks.csv" in file_names and read_file_head(directory / "picks.csv").startswith(UNLISTED_PICKS_HEADER):
        output_names |= UNLISTED_SUMMARY_NAMES
    if MANIFEST_NAME in file_names:
        entries = read_manifest(directory)
        internal_sources = {None} | {
            reference
            for reference in {entry.copied_from for entry in entries}
            if reference
            and not is_remote(reference)
            and Path(os.path.normpath(directory.resolve() / reference)).is_relative_to(source_directory.resolve())
        }
        output_names |= {entry.name for entry in entries if entry.copied_from in internal_sources}
    return output_names.intersection(file_names) if output_names else output_names


def read_file_head(path: Path, byte_count: int = 4096) -> bytes:
    """Return the first `byte_count` bytes of `path` (all for -1), or none unless it is a readable regular file."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(byte_count)
    return b""
