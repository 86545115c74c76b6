"""The types that declare a table, and the columns that several tables share."""

from dataclasses import dataclass

import pyarrow as pa


@dataclass(frozen=True)
class Column:
    name: str
    type: pa.DataType
    description: str


@dataclass(frozen=True)
class Table:
    """A Delta table at `<lake>/<name>`. The writer, the readers and docs/tables.md use this declaration.

    A new column goes last, where Delta adds it to the table of an existing lake.
    """

    name: str
    grain: str  # Completes the sentence "One row per ...".
    key: tuple[str, ...]
    columns: tuple[Column, ...]

    @property
    def schema(self) -> pa.Schema:
        return pa.schema((column.name, column.type) for column in self.columns)

    @property
    def column_names(self) -> list[str]:
        return [column.name for column in self.columns]


PHOTO_ID = Column("photo_id", pa.string(), "The source's id, or the image path if it has none.")
TOPIC_ID = Column("topic_id", pa.string(), "Topic id.")
