"""A bounded key-value store in SQLite that evicts the least recently used entries.

SQLite's locks and journal make it safe for concurrent and killed processes. No failure reaches the caller: a corrupt
entry is a miss, a corrupt file is replaced, and a locked or read-only cache is skipped.
"""

import logging
import sqlite3
import time
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import batched
from pathlib import Path

logger = logging.getLogger(__name__)

FILE_NAME = "features-v1.sqlite"  # Increment with the schema.
MAX_BYTES = 1_000_000_000
LOCK_TIMEOUT_SECONDS = 5.0
EVICTION_FRACTION = 0.05

_CHECKSUM_BYTES = 4
_MAX_PARAMETER_COUNT = 900
# Access times have their own table, so that a read does not rewrite the pages of the values.
_SCHEMA = """
PRAGMA page_size = 16384;
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS accesses (key BLOB PRIMARY KEY, time_ns INTEGER NOT NULL) WITHOUT ROWID;
"""
_LEAST_RECENT_KEYS = "SELECT key FROM entries LEFT JOIN accesses USING (key) ORDER BY time_ns, key LIMIT ?"
# These do not indicate corruption. Any other error code does.
_ENVIRONMENT_ERROR_CODES = frozenset({
    sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_PERM, sqlite3.SQLITE_READONLY,
})  # fmt: skip


class FeatureCache:
    """Each method is one transaction on its own connection, so an instance holds no lock and needs no closing."""

    def __init__(self, directory: Path, max_bytes: int = MAX_BYTES) -> None:
        self._path, self._max_bytes, self._is_usable = directory / FILE_NAME, max_bytes, True

    def read_values(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """Return the intact values of those `keys` that are stored, and mark them as used."""
        values: dict[bytes, bytes] = {}
        if keys and self._is_usable:
            with self._suppress_errors(), self._open_transaction() as connection:
                for batch in batched(keys, _MAX_PARAMETER_COUNT, strict=False):
                    query = f"SELECT key, CAST(value AS BLOB) FROM entries WHERE key IN ({','.join('?' * len(batch))})"
                    for key, stored_value in connection.execute(query, batch):
                        value = (stored_value or b"")[_CHECKSUM_BYTES:]
                        if isinstance(key, bytes) and stored_value == _add_checksum(key, value):
                            values[key] = value
                _record_accesses(connection, values)
        return values

    def write_values(self, values: Mapping[bytes, bytes]) -> None:
        """Store `values`, then evict entries until the database is within its size limit."""
        if values and self._is_usable:
            with self._suppress_errors(), self._open_transaction() as connection:
                rows = ((key, _add_checksum(key, value)) for key, value in values.items())
                connection.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", rows)
                _record_accesses(connection, values)
                while _get_used_bytes(connection) > self._max_bytes and _evict_entries(connection):
                    pass

    @contextmanager
    def _open_transaction(self) -> Iterator[sqlite3.Connection]:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._path.touch(mode=0o600)  # SQLite gives its journal the mode of the database.
        with closing(sqlite3.connect(self._path, timeout=LOCK_TIMEOUT_SECONDS)) as connection, connection:
            connection.executescript(_SCHEMA)
            yield connection

    @contextmanager
    def _suppress_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error, UnicodeError) as error:  # SQLite's message can quote a corrupt schema.
            primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if isinstance(error, OSError) or primary_code in _ENVIRONMENT_ERROR_CODES:
                logger.warning("The feature cache %s is not used in this run: %s.", self._path, error)
                self._is_usable = False
            else:
                logger.warning("The feature cache %s is corrupt, and is replaced: %s.", self._path, error)
                with suppress(OSError):
                    self._path.unlink()


def _add_checksum(key: bytes, value: bytes) -> bytes:
    return zlib.crc32(value, zlib.crc32(key)).to_bytes(_CHECKSUM_BYTES) + value


def _record_accesses(connection: sqlite3.Connection, values: Mapping[bytes, bytes]) -> None:
    time_ns = time.time_ns()
    connection.executemany("INSERT OR REPLACE INTO accesses VALUES (?, ?)", ((key, time_ns) for key in values))


def _get_used_bytes(connection: sqlite3.Connection) -> int:
    """Return the size of the database without its free pages, which later writes reuse."""
    tables = "pragma_page_count, pragma_freelist_count, pragma_page_size"
    return int(connection.execute(f"SELECT (page_count - freelist_count) * page_size FROM {tables}").fetchone()[0])


def _evict_entries(connection: sqlite3.Connection) -> int:
    """Delete the least recently used `EVICTION_FRACTION` of the entries, and return their number."""
    (entry_count,) = connection.execute("SELECT count(*) FROM entries").fetchone()
    keys = connection.execute(_LEAST_RECENT_KEYS, [1 + int(EVICTION_FRACTION * entry_count)]).fetchall()
    connection.executemany("DELETE FROM accesses WHERE key = ?", keys)
    return connection.executemany("DELETE FROM entries WHERE key = ?", keys).rowcount
