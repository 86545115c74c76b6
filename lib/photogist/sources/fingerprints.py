"""File fingerprints, by which a build detects unchanged images."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched

from photogist.images.formats import ImageError
from photogist.images.loader import get_image_fingerprint
from photogist.settings.source import SourceSettings
from photogist.sources.names import DirectoryListings, find_equivalent_location
from photogist.sources.row_limits import MAX_NAME_LENGTH
from photogist.sources.rows import PhotoRow
from photogist.storage import filesystem
from photogist.storage.filesystem import FileStatus
from photogist.storage.object_store import is_s3
from photogist.storage.s3_listing import list_statuses

FINGERPRINT_BATCH_SIZE = 20_000  # The rows that share pages of a listing.


class Fingerprinter:
    """Fingerprints batches of rows. It looks up a container, such as a shard, once for consecutive rows."""

    def __init__(self, settings: SourceSettings) -> None:
        self._settings = settings
        self._container_statuses: dict[str, FileStatus] = {}  # Of the previous batch.
        self._listings: DirectoryListings = {}

    def iter_rows(self, rows: Iterable[PhotoRow]) -> Iterator[PhotoRow]:
        for batch in batched(rows, FINGERPRINT_BATCH_SIZE, strict=False):
            self.fingerprint_rows(batch)
            yield from batch

    def fingerprint_rows(self, rows: Sequence[PhotoRow]) -> None:
        """Apply `fingerprint_image` to `rows`, after replacing each path with the Unicode form that is stored."""
        rows_by_path = defaultdict(list)
        for row in rows:
            if row.path is None or row.reason or row.fingerprint:
                continue
            status = filesystem.find_local_file(row.path) if "#!" not in row.path else None
            if status and 0 < status.size <= self._settings.max_bytes:  # The usual case, at the cost of one `stat`.
                row.fingerprint = status.fingerprint
            else:
                rows_by_path[row.path].append(row)
        remote_paths = [path for path in rows_by_path if filesystem.is_remote(path)]
        statuses = self._container_statuses | list_statuses(filter(None, map(get_s3_object_uri, remote_paths)))

        def fingerprint_path(path: str) -> None:
            row, *other_rows = rows_by_path.pop(path)
            if not path.isascii() and "#!" not in path and path not in statuses:
                row.path = find_equivalent_location(path, self._listings) or path
            fingerprint_image(row, self._settings, statuses)
            for other in other_rows:
                other.path, other.fingerprint = row.path, row.fingerprint
                other.reason, other.detail = row.reason, row.detail

        # Threads take one path of each file that needs a request. The other paths then find its status.
        paths_by_file = {path.partition("#!")[0]: path for path in remote_paths}
        if unknown_paths := [path for location, path in paths_by_file.items() if location not in statuses]:
            filesystem.map_files(fingerprint_path, unknown_paths, use_threads=True)
        for path in list(rows_by_path):
            fingerprint_path(path)
        self._container_statuses = {location: statuses[location] for location in paths_by_file.keys() & statuses}


def fingerprint_image(row: PhotoRow, settings: SourceSettings, statuses: dict[str, FileStatus]) -> PhotoRow:
    """Set `row.fingerprint`, or reject `row` if its file is missing, empty or too large.

    `statuses` has the files that need no lookup, and receives each container that is looked up.
    """
    try:
        row.fingerprint = get_image_fingerprint(str(row.path), settings, statuses)
    except ImageError as error:
        row.reason, row.detail = error.reason, error.detail[:MAX_NAME_LENGTH]  # It can quote the path.
    return row


def get_s3_object_uri(path: str) -> str | None:
    """Return the URI of the image at `path` if it is a whole S3 object, as opposed to a member of a container."""
    uri = path.partition("#!resized/")[0]
    return uri if is_s3(uri) and "#!" not in uri else None
