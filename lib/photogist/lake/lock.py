"""One writer at a time: a file lock on a disk, and a lease in an object store, which has no locks."""

import logging
import random
import threading
import time
import uuid
from contextlib import suppress

from photogist.errors import PhotogistError
from photogist.storage import filesystem
from photogist.storage.object_store import StoreError

logger = logging.getLogger(__name__)

LEASE_SECONDS = 120.0
RENEWALS_PER_LEASE = 24
# The holder treats its lease as lost after this fraction of its duration. The rest is left for a commit in progress.
SAFE_LEASE_FRACTION = 0.75


class BusyError(PhotogistError):
    def __init__(self, lake_uri: str) -> None:
        super().__init__(f"Another build is writing {lake_uri}. Try again when it has finished.")


class DiskLock:
    """A lock that the operating system releases when its process ends."""

    def __init__(self, directory: str, lake_uri: str) -> None:
        import filelock  # Slow to import, and readers take no lock.

        self._lock, self._lake_uri = filelock.FileLock(f"{directory}/lock"), lake_uri

    def acquire(self) -> None:
        try:
            self._lock.acquire(blocking=False)
        except TimeoutError:
            raise BusyError(self._lake_uri) from None

    def release(self) -> None:
        self._lock.release()


class Lease:
    """A file that its holder rewrites periodically, and that expires `duration` seconds after its last write.

    A claimant writes a new file and then lists the directory. It holds the lease if every other file has expired. Of
    two claimants the later must list the earlier, so the store needs list-after-write consistency but no conditional
    writes. Ages are differences between the store's timestamps, so the machines' clocks need not agree.
    """

    def __init__(self, directory: str, lake_uri: str, duration: float = LEASE_SECONDS) -> None:
        self._directory, self._lake_uri, self._duration = f"{directory}/leases", lake_uri, duration
        self._renewal_interval = duration / RENEWALS_PER_LEASE
        self._file_uri = ""
        self._renewed_at = (0.0, 0.0)
        self._was_lost = False
        self._released = threading.Event()
        self._renewal_thread = threading.Thread(target=self._renew_until_released, name="lease", daemon=True)

    def acquire(self) -> None:
        """Wait for any other lease to expire. Raise BusyError if one is renewed meanwhile."""
        previous_leases: dict[str, float] = {}
        started_at, has_logged = time.monotonic(), False
        while live_leases := self._try_claim():
            if any(previous_leases.get(name, modified) != modified for name, modified in live_leases.items()):
                raise BusyError(self._lake_uri)
            if not has_logged and time.monotonic() - started_at > 2 * self._renewal_interval:
                has_logged = True
                message = "The lease on %s is no longer being renewed. Waiting up to %.0f s for it to expire."
                logger.warning(message, self._lake_uri, self._duration)
            previous_leases = live_leases
            time.sleep(self._renewal_interval * random.uniform(0.2, 1))  # Jitter separates simultaneous claimants.
        self._renewal_thread.start()

    def check(self) -> None:
        """Raise PhotogistError if the lease has expired or was deleted."""
        if self._is_lost():
            raise PhotogistError(
                f"This build lost its lease on {self._lake_uri} and has stopped, because another may be writing. "
                "It was paused or disconnected from the store for too long, or the lease was deleted. Run it again."
            )

    def release(self) -> None:
        self._released.set()
        self._renewal_thread.join()
        _delete_lease_file(self._file_uri)

    def _try_claim(self) -> dict[str, float]:
        """Return the modification time of each other live lease. If there is any, withdraw this claim."""
        file_name = uuid.uuid4().hex  # A new name each time, so that a claim is never mistaken for a renewal.
        self._file_uri = f"{self._directory}/{file_name}"
        self._renewed_at = self._write_lease_file()
        leases = {name: status.modified_ns / 1e9 for name, status in filesystem.list_files(self._directory).items()}
        if (store_time := leases.pop(file_name, None)) is None:
            raise OSError("the store does not list a file that was just written, so it cannot hold a lease")
        live_leases = {name: modified for name, modified in leases.items() if store_time - modified <= self._duration}
        for name in [file_name] if live_leases else leases:
            _delete_lease_file(f"{self._directory}/{name}")
        return live_leases

    def _renew_until_released(self) -> None:
        while not self._released.wait(self._renewal_interval) and not self._was_lost:
            with suppress(OSError, StoreError):  # The store may recover before the lease expires.
                if not self._is_lost():
                    started_at = self._write_lease_file()
                    self._was_lost |= self._is_expired()  # A write that finished too late must not extend it.
                    self._renewed_at = started_at

    def _is_lost(self) -> bool:
        try:
            self._was_lost |= self._is_expired() or filesystem.get_file_status(self._file_uri).is_directory
        except FileNotFoundError:
            self._was_lost = True
        return self._was_lost

    def _is_expired(self) -> bool:
        elapsed_seconds = max(now - then for now, then in zip(_read_clocks(), self._renewed_at, strict=True))
        return elapsed_seconds > SAFE_LEASE_FRACTION * self._duration

    def _write_lease_file(self) -> tuple[float, float]:
        """Write the file, and return the clocks from before the write."""
        started_at = _read_clocks()
        filesystem.write_file(self._file_uri, f"{time.time()}\n".encode())
        return started_at


def _delete_lease_file(uri: str) -> None:
    with suppress(OSError, StoreError):  # A file that remains expires.
        filesystem.delete_file(uri)


def _read_clocks() -> tuple[float, float]:
    """Return the monotonic clock, which stops during suspend, and the wall clock, which can be set back."""
    return time.monotonic(), time.time()
