"""The statuses of many S3 objects from pages of a listing, at a cost that does not depend on the size of their prefix.

Arrow can only list a whole prefix, so this uses obstore, which can start at a key and stop after a page.
"""

import functools
import logging
import os
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from typing import Any

from photogist.storage.filesystem import FileStatus
from photogist.storage.object_store import get_delta_options

logger = logging.getLogger(__name__)

PAGE_LENGTH = 1000  # The maximum of ListObjectsV2.
MIN_PAGE_HIT_COUNT = 16  # Amazon charges as much for a page as for 12.5 HEAD requests.
SPARSE_KEY_COUNT = 500  # The keys that are skipped after a page with fewer hits.


def list_statuses(uris: Iterable[str]) -> dict[str, FileStatus]:
    """Return the statuses of those S3 `uris` that are dense enough in their directory for a listing to be cheaper.

    The caller looks up the others one by one, which also reports missing objects and errors.
    """
    names_by_directory = defaultdict(set)
    for uri in uris:
        directory, _, name = uri.rpartition("/")
        names_by_directory[directory].add(name)
    return {
        f"{directory}/{name}": status
        for directory, names in names_by_directory.items()
        if len(names) >= MIN_PAGE_HIT_COUNT
        for name, status in _list_names(directory, sorted(names))
    }


def normalize_listed_status(status: FileStatus) -> FileStatus:
    """Return `status` as a HEAD request reports it, in whole seconds. Some servers list milliseconds."""
    return FileStatus(False, status.size, status.modified_ns // 10**9 * 10**9, changed_ns=status.modified_ns)


def _list_names(directory: str, names: Sequence[str]) -> Iterator[tuple[str, FileStatus]]:
    """Yield statuses of the sorted `names`. Each page starts at the first name that no earlier page covered."""
    index = 0
    while len(names) - index >= MIN_PAGE_HIT_COUNT and (page := _list_page(directory, names[index][:-1])):
        stop_index = bisect_right(names, max(page), index) if len(page) == PAGE_LENGTH else len(names)
        hits = [(name, page[name]) for name in names[index:stop_index] if name in page]
        yield from hits
        index = stop_index + (SPARSE_KEY_COUNT if len(hits) < MIN_PAGE_HIT_COUNT else 0)


def _list_page(directory: str, start_after: str) -> dict[str, FileStatus]:
    """Return one page of the objects below `directory`, by relative name, or none if it cannot be listed."""
    from obstore.exceptions import BaseError

    # obstore would ask the instance metadata service regardless of this variable.
    if os.environ.get("AWS_EC2_METADATA_DISABLED", "").lower() == "true" and "AWS_ACCESS_KEY_ID" not in os.environ:
        return {}
    bucket, _, prefix = directory.partition("://")[2].partition("/")
    key_prefix = f"{prefix}/" if prefix else ""
    try:
        store = _connect_store(bucket, *sorted(get_delta_options(directory).items()))
        pages = store.list(prefix or None, offset=key_prefix + start_after, chunk_size=PAGE_LENGTH)
        page: list[dict[str, Any]] = next(iter(pages), [])
    except (BaseError, OSError, ValueError) as error:  # Credentials can allow reading but not listing.
        logger.debug("Cannot list %s: %s", directory, error)
        return {}
    return {
        entry["path"].removeprefix(key_prefix): FileStatus(
            False, entry["size"], int(entry["last_modified"].timestamp()) * 10**9
        )
        for entry in page
    }


@functools.cache
def _connect_store(bucket: str, *options: tuple[str, str]) -> Any:
    from obstore.store import S3Store

    values = dict(options)
    config: Any = {"region": values.get("AWS_REGION"), "endpoint": values.get("AWS_ENDPOINT_URL")}
    return S3Store(
        bucket,
        **{name: value for name, value in config.items() if value},
        client_options={"allow_http": values.get("AWS_ALLOW_HTTP") == "true"},
        retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=10)},
    )
