"""The copies of the picked files that `summarize --copy-to` writes."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from photogist.errors import UsageError
from photogist.images.formats import ImageError
from photogist.images.loader import get_image_filename, read_image_bytes
from photogist.reports.files import commit_files, compute_file_digest, is_input_file, stage_files
from photogist.settings.source import SourceSettings
from photogist.storage.output_manifest import OutputEntry, format_source_reference, read_manifest

_COPY_NAME_PATTERN = re.compile(r"([0-9]+)-(.+)")


def copy_originals(
    pick_paths: Sequence[str], source: str, image_paths: Collection[str], directory: Path, settings: SourceSettings
) -> None:
    """Copy `pick_paths` to `directory` with their position as a prefix, and delete the earlier copies from `source`.

    `image_paths` are all images of `source`. Neither they, nor an edited copy, nor a copy from another source is
    deleted. Raise `UsageError`, and change no file, if one of those is in the way.
    """
    reference, digit_count = format_source_reference(source, directory), len(str(len(pick_paths)))
    files = (
        (f"{position:0{digit_count}}-{get_image_filename(path)}", read_image_bytes(path, settings))
        for position, path in enumerate(pick_paths, 1)
    )
    with stage_files(directory, files) as digests:
        paths_by_name = defaultdict(list)
        for path in image_paths:
            paths_by_name[get_image_filename(path)].append(path)
        old_entries = read_manifest(directory)
        if not any(entry.copied_from for entry in old_entries):
            old_entries += _iter_unlisted_copies(directory, reference, paths_by_name, settings)
        existing_names = {path.name for path in directory.iterdir()}
        stale_entries = [
            entry
            for entry in old_entries
            if entry.copied_from == reference
            and entry.name in existing_names
            and compute_file_digest(directory / entry.name) == entry.sha256
            and not is_input_file(directory / entry.name, paths_by_name.get(get_image_filename(entry.name), ()))
        ]
        stale_names, new_entries = {entry.name for entry in stale_entries}, []
        for name, digest in digests.items():
            if name in stale_names or not os.path.lexists(directory / name):
                new_entries.append(OutputEntry(name, digest, reference))
            elif compute_file_digest(directory / name) != digest:  # An equal file stays the user's.
                raise UsageError(f"{directory / name} already exists with different content. Pass an empty directory.")
        commit_files(directory, old_entries, new_entries, stale_entries)


def _iter_unlisted_copies(
    directory: Path, reference: str, paths_by_name: dict[str, list[str]], settings: SourceSettings
) -> Iterator[OutputEntry]:
    """Yield the copies that version 0.1, which wrote no manifest, made from the images `paths_by_name`.

    Each equals the image of its name, and their prefixes form a whole sequence such as 01 to 12.
    """
    entries_by_prefix = defaultdict(list)
    for copy_path in directory.iterdir():
        if (match := _COPY_NAME_PATTERN.fullmatch(copy_path.name)) and match[2] in paths_by_name:
            digest = compute_file_digest(copy_path)
            for path in paths_by_name[match[2]]:
                with suppress(ImageError):
                    if digest and hashlib.sha256(read_image_bytes(path, settings)).hexdigest() == digest:
                        entries_by_prefix[match[1]].append(OutputEntry(copy_path.name, digest, reference))
    for digit_count in set(map(len, entries_by_prefix)):
        prefixes = sorted(prefix for prefix in entries_by_prefix if len(prefix) == digit_count)
        if prefixes[-1] == str(len(prefixes)):
            for prefix in prefixes:
                yield from entries_by_prefix[prefix]
