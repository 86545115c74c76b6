"""Catalog views of a lake's tables, which together always show its latest build.

A catalog has no transaction across views, so the commit to `builds` switches them instead. Before it, each view is
given the table's old and new versions, and returns the one that `builds` names. Delta reads one snapshot of `builds`
per query, so a join never mixes builds. A view that lacks the named version fails, because its own can hold
withdrawn photos.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import SparkSession

from photogist.errors import UsageError
from photogist.lake.builds import Build, translate_table_errors
from photogist.spark.arrow import to_spark_schema
from photogist.spark.parallel import run_parallel
from photogist.spark.reader import quote_delta_path
from photogist.storage.delta import open_delta_table
from photogist.tables import BUILDS, REJECTS, TABLES
from photogist.tables.schema import Table

VIEW_TABLES = tuple(table for table in TABLES if table != REJECTS)  # `rejects` lists withheld photos.
OWNER_PROPERTY = "photogist.lake"
STALE_VIEW_MESSAGE = "This view does not cover the latest build. Run the query again, or else `photogist build`."


@dataclass(frozen=True)
class LakeViews:
    """The views of the lake at `lake_uri` in `schema`, which is an SQL identifier. `spark` has `RUN_CONF` set."""

    spark: SparkSession
    lake_uri: str
    schema: str

    def read_definitions(self) -> dict[str, str]:
        """Return the query of each existing view. Raise UsageError if another object has the name of one."""
        if not self.spark.catalog.databaseExists(self.schema):
            return {}
        rows = self.spark.sql(f"SHOW TABLES IN {self.schema}").collect()
        existing_names = {row.tableName for row in rows if not row.isTemporary}
        return {table.name: self._read_definition(table) for table in VIEW_TABLES if table.name in existing_names}

    def create_schema(self) -> None:
        if not self.spark.catalog.databaseExists(self.schema):  # Using a schema takes fewer privileges than CREATE.
            self.spark.sql(f"CREATE SCHEMA IF NOT EXISTS {self.schema}")

    def register_builds(self, builds: Sequence[Build]) -> None:
        """Make the views cover exactly `builds`. Only the views whose query changes are written."""
        definitions = self.read_definitions()

        def register_table(table: Table) -> None:
            name, query = f"{self.schema}.{table.name}", format_view_query(self.lake_uri, table, builds)
            if table.name not in definitions:
                properties = f"'{OWNER_PROPERTY}' = '{self._owner_digest}'"
                self.spark.sql(f"CREATE VIEW {name} TBLPROPERTIES ({properties}) AS {query}")
            elif definitions[table.name] != query:
                # CREATE OR REPLACE drops the view first, so a concurrent query would not find it.
                self.spark.sql(f"ALTER VIEW {name} AS {query}")

        run_parallel(register_table, VIEW_TABLES)

    @property
    def _owner_digest(self) -> str:
        """Spark redacts a property that has a word such as `secret`, which a path can."""
        return hashlib.sha256(self.lake_uri.encode()).hexdigest()

    def _read_definition(self, table: Table) -> str:
        name = f"{self.schema}.{table.name}"
        description = json.loads(self.spark.sql(f"DESCRIBE EXTENDED {name} AS JSON").collect()[0][0])
        if description.get("table_properties", {}).get(OWNER_PROPERTY) != self._owner_digest:
            raise UsageError(
                f"{name} exists, and is not photogist's view of {self.lake_uri}. "
                "Drop it, or set spark.view_schema to another schema."
            )
        return str(description["view_text"])


def format_view_query(lake_uri: str, table: Table, builds: Sequence[Build]) -> str:
    """Return a query for the rows of `table` in the latest build, which fails unless one of `builds` has those."""
    builds_path = quote_delta_path(f"{lake_uri}/{BUILDS.name}")
    if table == BUILDS:  # `settings` can list the ids of withheld photos.
        return f"SELECT * EXCEPT (settings) FROM {builds_path}"
    versions = sorted({build.versions[table.name] for build in builds if table.name in build.versions})
    # Spark evaluates a scalar subquery once, before it scans the table.
    latest_version = (
        f"SELECT if(version IN ({', '.join(map(str, versions))}), version, "
        f"raise_error('{STALE_VIEW_MESSAGE}')) "
        f"FROM (SELECT max_by(versions, build_id)['{table.name}'] AS version FROM {builds_path})"
    )
    table_uri = f"{lake_uri}/{table.name}"
    return " UNION ALL ".join(
        f"SELECT {_format_columns(table_uri, table, version)} "
        f"FROM {quote_delta_path(table_uri)} VERSION AS OF {version} WHERE ({latest_version}) = {version}"
        for version in versions
    )


def _format_columns(table_uri: str, table: Table, version: int) -> str:
    """Return the declared columns of `table`. Those that `version` lacks, in an earlier lake format, are null."""
    with translate_table_errors(table_uri):
        stored_names = {field.name for field in open_delta_table(table_uri, version).schema().fields}
    return ", ".join(
        f"`{field.name}`"
        if field.name in stored_names
        else f"CAST(NULL AS {field.dataType.simpleString()}) AS `{field.name}`"
        for field in to_spark_schema(table.schema)
    )
