"""A hash of photogist's own code and data files, so that an upgrade never reuses the results of earlier code."""

import functools
import hashlib
from collections.abc import Iterator
from importlib.resources import files
from importlib.resources.abc import Traversable


@functools.cache
def hash_packages(*package_names: str) -> str:
    """Return a hash of every file in the packages `package_names` and their subpackages."""
    digest = hashlib.sha256()
    for name in package_names:
        for file in _walk_files(files(name)):
            digest.update(file.read_bytes())
    return digest.hexdigest()


def _walk_files(directory: Traversable) -> Iterator[Traversable]:
    for entry in sorted(directory.iterdir(), key=lambda entry: entry.name):
        if entry.is_file():
            yield entry
        elif entry.name != "__pycache__":
            yield from _walk_files(entry)
