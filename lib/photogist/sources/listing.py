"""Listing the files of a source directory, without those that are not part of the corpus."""

import logging
import os
import re
from collections.abc import Iterator
from itertools import filterfalse
from pathlib import Path

from photogist.sources.visibility import load_visibility_rules
from photogist.storage.filesystem import FileStatus, get_suffix, is_remote, join_location, list_files, to_local_path
from photogist.storage.object_store import is_s3
from photogist.storage.output_manifest import find_output_names
from photogist.storage.retry import raise_if_transient
from photogist.storage.s3_listing import normalize_listed_status

logger = logging.getLogger(__name__)

_IGNORED_NAME = re.compile("|".join(load_visibility_rules().names.ignored), re.IGNORECASE | re.DOTALL)
_BUNDLE_PROGRAMS = load_visibility_rules().bundles
_BUNDLE_PATH = re.compile(rf".*?\.(?:{'|'.join(_BUNDLE_PROGRAMS)})(?=/)", re.IGNORECASE | re.DOTALL)


def is_ignored_file(name: str) -> bool:
    return any(_IGNORED_NAME.fullmatch(part) for part in name.split("/") if part != ".")


def find_bundle(location: str) -> str | None:
    """Return the library bundle that is or contains the directory `location`, or None."""
    bundle_match = _BUNDLE_PATH.match(f"{location}/")
    return bundle_match[0] if bundle_match else None


def explain_bundle(bundle: str) -> str:
    program = _BUNDLE_PROGRAMS[get_suffix(bundle)]
    return (
        f"{bundle} is a library whose hidden and deleted photos are flagged only in its database. "
        f"Export the photos from {program}, and pass the exported directory."
    )


def walk_files(directory: str) -> dict[str, FileStatus | None]:
    """Return the relative name of each file below `directory` that is not ignored, following symbolic links.

    The value is the file's status if the listing has it, as that of an object store does. A subdirectory that cannot
    be listed has a trailing slash. A library bundle is skipped with a warning.
    """
    return dict(_walk_store(directory)) if is_remote(directory) else dict.fromkeys(_walk_disk(directory))


def _warn_about_bundle(bundle: str) -> None:
    logger.warning("Skipped a directory: %s", explain_bundle(bundle))


def _walk_store(directory: str) -> Iterator[tuple[str, FileStatus]]:
    bundles, statuses = set(), list_files(directory)
    for name in sorted(name for name in statuses if not is_ignored_file(name)):
        if bundle := find_bundle(name.rpartition("/")[0]):
            bundles.add(bundle)
        else:
            yield name, normalize_listed_status(statuses[name]) if is_s3(directory) else statuses[name]
    for bundle in sorted(bundles):
        _warn_about_bundle(join_location(directory, bundle))


def _walk_disk(directory: str) -> Iterator[str]:
    root = Path(to_local_path(directory))
    root_bundle = find_bundle(str(root.resolve()))
    # Real directories are visited before linked ones, and each inode once, so that no file is listed twice.
    real_prefixes, linked_prefixes, visited_inodes = [""], list[str](), set()
    while real_prefixes or linked_prefixes:
        prefix = (real_prefixes or linked_prefixes).pop()
        try:
            path = root / prefix
            status = path.stat()
            if (inode := (status.st_dev, status.st_ino)) in visited_inodes:
                continue
            visited_inodes.add(inode)
            bundle = find_bundle(str(path.resolve()))
            if bundle and bundle != root_bundle:
                _warn_about_bundle(bundle)
                continue
            with os.scandir(path) as scan:
                entries = {entry.name: entry for entry in scan}
            output_names = find_output_names(path, entries, root)
        except OSError as error:
            raise_if_transient(join_location(directory, prefix), error)
            if not prefix:
                raise
            yield prefix
            continue
        for name in sorted(filterfalse(_IGNORED_NAME.fullmatch, entries.keys() - output_names)):
            if (entry := entries[name]).is_symlink():
                if os.path.isdir(entry):  # noqa: PTH112 - it returns False for a dangling or cyclic link.
                    linked_prefixes.append(f"{prefix}{name}/")
                    continue
            elif entry.is_dir():
                real_prefixes.append(f"{prefix}{name}/")
                continue
            yield prefix + name
