"""What search needs of a lake. `Lake` implements it, and imports this package for `Lake.search`."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, Protocol

import pyarrow as pa

from photogist.edits.corrections import Corrections, PhotoCorrections
from photogist.tables import TABLES

type ColumnFilter = str | Collection[str]


class BuildReader(Protocol):
    def table(self, name: str, columns: Sequence[str] | None = None, **where: ColumnFilter) -> pa.Table: ...

    def rows(self, name: str, columns: Sequence[str] | None = None, **where: ColumnFilter) -> list[dict[str, Any]]: ...

    def iter_batches(self, name: str, columns: Sequence[str] | None = None, **where: ColumnFilter) -> Iterator[Any]: ...

    def topics(self) -> list[dict[str, Any]]: ...

    def get_corrections(self) -> Corrections: ...

    def get_photo_corrections(self, topic_id: str | None) -> PhotoCorrections: ...

    def get_withdrawn_ids(self) -> Collection[str]: ...


def stream_table(reader: BuildReader, name: str, columns: Sequence[str]) -> pa.RecordBatchReader:
    """Return `columns` of the table `name` with their declared types.

    Each batch is converted as it arrives, since its string views keep whole Parquet pages in memory.
    """
    declared_schema = next(table.schema for table in TABLES if table.name == name)
    schema = pa.schema(map(declared_schema.field, columns))
    batches = (pa.record_batch(batch).select(columns).cast(schema) for batch in reader.iter_batches(name, columns))
    return pa.RecordBatchReader.from_batches(schema, batches)
