"""One finished build of a lake, read without a JVM."""

import copy
import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from photogist.edits.corrections import Corrections, PhotoCorrections
from photogist.errors import UsageError
from photogist.lake.build_tables import BuildTables
from photogist.lake.builds import Build, list_builds, translate_table_errors
from photogist.lake.corrected_picks import correct_picks
from photogist.lake.corrected_topics import correct_topics
from photogist.lake.directory import LakeDirectory, normalize_lake_uri
from photogist.lake.edit_log import get_edits_version
from photogist.lake.edit_overlay import OverlayCache, get_excluded_ids
from photogist.lake.scan import ColumnFilter
from photogist.lake.withdrawals import WithdrawalLog

if TYPE_CHECKING:
    import pyarrow as pa  # Slower to import than `photogist show` runs, so only `Lake.table` loads it.

    from photogist.search.engine import SearchEngine
    from photogist.settings import Settings

logger = logging.getLogger(__name__)


class NoBuildError(UsageError):
    """The lake has no finished build, or none with the requested id."""


class Lake:
    """The tables at the versions that one build references, without the photos that were withdrawn since.

    Later builds change nothing else. `table`, `rows` and `scan` ignore the edits, and the other methods apply them.
    """

    def __init__(self, uri: str, build: Build) -> None:
        self.uri = uri
        self.build = build
        self._tables = BuildTables(uri, build)
        self._directory = LakeDirectory(uri)
        self._withdrawals = WithdrawalLog(self._directory)
        self._overlays = OverlayCache(self._directory, build, self._tables)

    def table(self, name: str, columns: Sequence[str] | None = None, **where: ColumnFilter) -> pa.Table:
        """Return the table `name` in arbitrary order, as in `table("memberships", ["photo_id"], topic_id="_all")`.

        Each keyword keeps the rows whose column equals the value, or one of a collection of values.
        """
        import pyarrow as pa

        from photogist.tables import TABLES

        with translate_table_errors(f"{self.uri}/{name}"):
            rows = pa.table(self.scan(name, columns, **where))
        schema = next(table.schema for table in TABLES if table.name == name)
        # The scan returns string views, which much of pyarrow and pandas does not support.
        return rows.cast(pa.schema(schema.field(column) for column in rows.column_names))

    def rows(self, name: str, columns: Sequence[str] | None = None, **where: ColumnFilter) -> list[dict[str, Any]]:
        """Return the result of `table` as a dictionary per row."""
        return self._tables.read_rows(name, columns, **where)

    def iter_batches(self, name: str, columns: Sequence[str] | None = None, **where: ColumnFilter) -> Iterator[Any]:
        """Yield the result of `table` as Arrow record batches."""
        with translate_table_errors(f"{self.uri}/{name}"):
            yield from self.scan(name, columns, **where)

    def scan(self, name: str, columns: Sequence[str] | None = None, **where: ColumnFilter) -> Any:
        """Return the result of `table` as an Arrow stream."""
        return self._tables.scan(name, columns, where)

    def topics(self) -> list[dict[str, Any]]:
        """Return every topic that is not hidden, most interesting first."""
        return correct_topics(self._overlays.get_overlay(), self.list_built_topics())

    def list_built_topics(self) -> list[dict[str, Any]]:
        """Return the rows of `topics`, most interesting first, without the edits that followed the build."""
        return sorted(self.rows("topics"), key=lambda topic: (-topic["interestingness"], topic["topic_id"]))

    def picks(self, topic_id: str, n: int | None = None) -> list[dict[str, Any]]:
        """Return the first `n` representatives of `topic_id`, in order of rank."""
        picks = sorted(self.rows("representatives", topic_id=topic_id), key=lambda pick: pick["rank"])
        return correct_picks(self._overlays.get_overlay(), topic_id, picks)[:n]

    def get_corrections(self) -> Corrections:
        """Return the current edits, folded. The result is the same object until they change."""
        return self._overlays.get_overlay().corrections

    def get_photo_corrections(self, topic_id: str | None) -> PhotoCorrections:
        """Return the current corrections of `topic_id`, or with None of every topic. Bans include near-duplicates."""
        return self._overlays.get_overlay().get_photo_corrections(topic_id)

    def get_excluded_ids(self, topic_id: str | None) -> frozenset[str]:
        """Return the photos that edits ban or remove from `topic_id`, or with None from every topic."""
        return get_excluded_ids(topic_id, self.get_photo_corrections(topic_id))

    def get_duplicate_groups(self) -> Mapping[str, Sequence[str]]:
        """Return the group of each photo in `duplicates`, itself included. It may hold photos withdrawn since."""
        return self._overlays.get_overlay().copies

    def get_edits_version(self) -> object:
        """Return a token that changes with every edit, at the cost of one listing and one file status request."""
        return get_edits_version(self._directory)

    def search(self, query: str, n: int = 12, *, settings: Settings | None = None) -> list[dict[str, Any]]:
        """Return a summary of up to `n` photos that match `query`, best first. If there are none, log the reason.

        Of `settings`, only `selection.ban` and the text encoder's apply. Free text may download that encoder.
        """
        from photogist.settings import Settings

        result = self.search_engine.search(query, n, settings or Settings(), may_download=True)
        if result.message:
            logger.warning("%s", result.message)
        return list(map(asdict, result.photos))

    @cached_property
    def search_engine(self) -> SearchEngine:
        return self.create_search_engine(is_reused=True)

    def create_search_engine(self, *, is_reused: bool) -> SearchEngine:
        """Return an engine with no index loaded yet. One that is not reused answers its first query sooner."""
        from photogist.search.engine import SearchEngine
        from photogist.search.indexes import BuildIndexes

        # The copy avoids a reference cycle, which would keep the indexes in memory until a full garbage collection.
        return SearchEngine(BuildIndexes(copy.copy(self), self.build.space, self.build.settings, is_reused))

    def get_withdrawn_ids(self) -> Collection[str]:
        """Return the ids of the photos that were withdrawn or forgotten after this build."""
        return self._withdrawals.get_reasons(self.build).keys()

    def thumbnails(self, photo_ids: Collection[str]) -> dict[str, bytes]:
        """Return the JPEG of each of `photo_ids` that has one."""
        return dict(self.stream_thumbnails(photo_ids))

    def stream_thumbnails(self, photo_ids: Collection[str]) -> Iterator[tuple[str, bytes]]:
        """Yield the items of `thumbnails` in arbitrary order, skipping stale rows."""
        current_keys = None
        if self.build.counts["stale"]:
            current_keys = {(*row.values(),) for row in self.rows("photos", ["photo_id", "digest"], photo_id=photo_ids)}
        for batch in self.iter_batches("thumbnails", ["photo_id", "digest", "jpeg"], photo_id=photo_ids):
            for photo_id, digest, jpeg in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                if current_keys is None or (photo_id, digest) in current_keys:
                    yield photo_id, jpeg


def open_lake(uri: str | Path, build_id: str | None = None) -> Lake:
    """Open the build `build_id` of the lake at `uri`, by default the latest finished one."""
    builds = [build for build in list_builds(uri) if build_id in (None, build.build_id)]
    if not builds:
        description = f"build {build_id}" if build_id else "finished build"
        raise NoBuildError(f"There is no {description} in {uri}. `photogist build SOURCE --lake {uri}` makes one.")
    return Lake(normalize_lake_uri(uri), builds[-1])
