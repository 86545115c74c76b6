"""The tables of one build as a reader may see them: in the current format, and without withdrawn photos."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from deltalake import DeltaTable

from photogist.errors import UsageError
from photogist.lake.builds import FORMAT_VERSION, Build, open_build_table, translate_table_errors
from photogist.lake.directory import LakeDirectory
from photogist.lake.scan import ColumnFilter, convert_to_dicts, scan_table
from photogist.lake.withdrawals import WithdrawalLog

# A row is hidden if one of these columns names a withdrawn photo.
_ID_COLUMNS = frozenset({"photo_id", "duplicate_of"})
_COVER_COLUMN = "cover_photo_id"  # Becomes null instead, because the topic remains.


class BuildTables:
    def __init__(self, lake_uri: str, build: Build) -> None:
        self._lake_uri, self._build = lake_uri, build
        self._delta_tables: dict[str, DeltaTable] = {}
        self._withdrawals = WithdrawalLog(LakeDirectory(lake_uri))

    def scan(self, name: str, columns: Sequence[str] | None, where: Mapping[str, ColumnFilter]) -> Any:
        """Return an Arrow stream of the table `name`. What an earlier lake format lacks reads as empty or null."""
        if name not in self._build.versions:
            return _conform_stream(name, columns, (), ())
        table = self._open_table(name)
        stored_names = {field.name for field in table.schema().fields}
        hidden_ids = () if name == "rejects" else self._withdrawals.get_reasons(self._build).keys()
        where_not = dict.fromkeys(_ID_COLUMNS & stored_names, hidden_ids) if hidden_ids else {}
        if self._build.format_version == FORMAT_VERSION and not (hidden_ids and _COVER_COLUMN in stored_names):
            return scan_table(table, columns, where, where_not)
        if not where.keys() <= stored_names:  # Null matches no filter.
            return _conform_stream(name, columns, (), ())
        stored_columns = [column for column in columns or () if column in stored_names]
        return _conform_stream(name, columns, scan_table(table, stored_columns, where, where_not), hidden_ids)

    def read_rows(self, name: str, columns: Sequence[str] | None, **where: ColumnFilter) -> list[dict[str, Any]]:
        with translate_table_errors(f"{self._lake_uri}/{name}"):
            return convert_to_dicts(self.scan(name, columns, where))

    def list_column_names(self, name: str) -> list[str]:
        with translate_table_errors(f"{self._lake_uri}/{name}"):
            return list(self.scan(name, None, {}).schema.names)

    def _open_table(self, name: str) -> DeltaTable:
        if name not in self._delta_tables:
            with translate_table_errors(f"{self._lake_uri}/{name}"):
                self._delta_tables[name] = open_build_table(self._lake_uri, self._build, name)
        return self._delta_tables[name]


def _conform_stream(
    name: str, columns: Sequence[str] | None, batches: Iterable[Any], hidden_ids: Collection[str]
) -> Any:
    """Return `batches` with the declared `columns` of the table `name`, and null for a cover in `hidden_ids`."""
    import pyarrow as pa  # Slower to import than `photogist show` runs.

    from photogist.tables import DATA_TABLES

    schemas = {table.name: table.schema for table in DATA_TABLES}
    if name not in schemas:
        raise UsageError(f"There is no table {name!r}. The lake has {', '.join(sorted(schemas))}.")
    schema = pa.schema(map(schemas[name].field, columns or schemas[name].names))

    def conform_batches() -> Iterator[pa.RecordBatch]:
        for batch in map(pa.record_batch, batches):
            arrays = {column: batch[column] for column in batch.column_names}
            if _COVER_COLUMN in arrays:
                cover_ids = arrays[_COVER_COLUMN].to_pylist()
                arrays[_COVER_COLUMN] = pa.array(
                    [None if cover_id in hidden_ids else cover_id for cover_id in cover_ids]
                )
            yield pa.record_batch(
                [arrays.get(field.name, pa.nulls(len(batch))).cast(field.type) for field in schema], schema=schema
            )

    return pa.RecordBatchReader.from_batches(schema, conform_batches())
