"""Reloading of the served lake when a build is published, a photo is withdrawn or an edit is stored."""

import threading
import time
from contextlib import suppress
from typing import Annotated

from fastapi import Depends, Request

from photogist.errors import PhotogistError
from photogist.explorer.build_cache import BuildCache
from photogist.explorer.service import ExplorerService, compute_revision
from photogist.lake.builds import get_builds_version
from photogist.lake.reader import Lake, open_lake

POLL_INTERVAL_SECONDS = 1.0
MIN_REOPEN_INTERVAL_SECONDS = 30.0


class BuildWatcher:
    """Tracks the latest finished build. An older build is never served: its photos may since have become private."""

    _service: ExplorerService
    _open_time: float
    _last_poll_time: float

    def __init__(self, lake_uri: str) -> None:
        self._lake_uri = lake_uri
        self._builds_version: tuple[str, int] | None = None
        self._lock = threading.Lock()
        self._open_build(open_lake(lake_uri))

    def get_service(self) -> ExplorerService:
        """Return the service of the current revision. Only the `builds` table is polled at most once per interval."""
        with self._lock:
            if time.monotonic() - self._last_poll_time >= POLL_INTERVAL_SECONDS:
                self._poll_builds()
            service = self._service
        if compute_revision(service.lake) == service.revision:
            return service
        with self._lock:
            if self._service is service:
                self._service = ExplorerService(service.cache)
            return self._service

    def report_read_error(self) -> None:
        """Reopen the build at a later poll, since OPTIMIZE and VACUUM may have replaced the files that are open."""
        self._has_read_error = True

    def _poll_builds(self) -> None:
        builds_version = get_builds_version(self._lake_uri)
        must_reopen = self._has_read_error and time.monotonic() - self._open_time >= MIN_REOPEN_INTERVAL_SECONDS
        if must_reopen or builds_version != self._builds_version:
            lake = open_lake(self._lake_uri)
            if must_reopen or lake.build != self._service.lake.build:
                self._open_build(lake)
        self._builds_version, self._last_poll_time = builds_version, time.monotonic()

    def _open_build(self, lake: Lake) -> None:
        self._service, self._has_read_error = ExplorerService(BuildCache(lake)), False
        self._open_time = self._last_poll_time = time.monotonic()
        threading.Thread(target=_load_caches, args=[self._service]).start()


def _load_caches(service: ExplorerService) -> None:
    """Load the network, which every page load requests first, and then the other tables and the indexes."""
    with suppress(PhotogistError):  # The first request that needs the same table raises the error and reports it.
        service.get_network()
        service.cache.load_all()


def _get_service(request: Request) -> ExplorerService:
    return request.app.state.build_watcher.get_service()


Service = Annotated[ExplorerService, Depends(_get_service)]
