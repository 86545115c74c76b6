"""Filtered scans of a Delta table with deltalake. They apply no withdrawals; `Lake` does."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from deltalake import DeltaTable

# DataFusion skips row groups and pages by their statistics, but by default only for lists of up to 20 values.
SCAN_SETTINGS = {"datafusion.execution.parquet.max_in_list_size": "1000000"}


type ColumnFilter = str | int | Collection[str] | Collection[int]


def scan_table(
    table: DeltaTable,
    columns: Sequence[str] | None,
    where: Mapping[str, ColumnFilter],
    where_not: Mapping[str, ColumnFilter] | None = None,
) -> Any:
    """Return an Arrow stream of the rows that match every filter in `where` and none in `where_not`."""
    conditions = [_format_condition(*item) for item in where.items()]
    conditions += (f"NOT ({_format_condition(*item)})" for item in (where_not or {}).items())
    return table.scan(list(columns) if columns else None, " AND ".join(conditions) or None, SCAN_SETTINGS)


def read_table_rows(table: DeltaTable, columns: Sequence[str] | None, **where: ColumnFilter) -> list[dict[str, Any]]:
    return convert_to_dicts(scan_table(table, columns, where))


def convert_to_dicts(batches: Any) -> list[dict[str, Any]]:
    """Convert deltalake's record `batches` to a dictionary per row, without importing pyarrow."""
    return [
        dict(zip(batch.column_names, values, strict=True))
        for batch in batches
        for values in zip(*(column.to_pylist() for column in batch.columns), strict=True)
    ]


def _format_condition(column: str, column_filter: ColumnFilter) -> str:
    identifier = '"' + column.replace('"', '""') + '"'
    values: list[Any] = [column_filter] if isinstance(column_filter, str | int) else list(column_filter)
    return f"{identifier} IN ({', '.join(map(_format_literal, values))})" if values else "FALSE"


def _format_literal(value: str | int) -> str:
    """Quote `value`. deltalake takes no bound parameters, and DataFusion's only escape is a doubled quote."""
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else str(int(value))
