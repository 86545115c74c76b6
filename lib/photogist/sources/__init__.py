"""Readers that convert each supported source format to the same photo rows (docs/sources.md).

A reader in `formats` divides a source into splits of `PhotoRow`s. `deduplication` then merges the rows that share an
id, and rejects those that must not be published.
"""

from photogist.images.loader import read_image_bytes as read_picture
from photogist.sources.source import Source, open_source

__all__ = ["Source", "open_source", "read_picture"]
