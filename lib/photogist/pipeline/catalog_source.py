"""A source that is a table or view in Spark's catalog."""

from dataclasses import dataclass

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession

from photogist.errors import UsageError
from photogist.sources.source import CATALOG_TABLE_PREFIX


@dataclass(frozen=True)
class CatalogTable:
    name: str  # An SQL identifier, which can be qualified.

    @classmethod
    def parse(cls, source: object) -> CatalogTable | None:
        """Return the table that `source` names, or None if it does not start with `CATALOG_TABLE_PREFIX`."""
        has_prefix = isinstance(source, str) and source.startswith(CATALOG_TABLE_PREFIX)
        return cls(str(source).removeprefix(CATALOG_TABLE_PREFIX)) if has_prefix else None

    def read_rows(self, spark: SparkSession) -> DataFrame:
        """Return the current rows. Raises UsageError if `spark` cannot resolve the name."""
        try:
            # A session caches a table's file listing, which would hide the visibility flags in newer files.
            spark.catalog.refreshTable(self.name)
            return spark.table(self.name)
        except AnalysisException as error:
            cause = str(error).strip().partition("\n")[0]
            if spark.conf.get("spark.sql.catalogImplementation") == "in-memory":
                cause += "\nFor a Hive metastore, add --set spark.conf.spark.sql.catalogImplementation=hive."
            raise UsageError(f"Cannot open the source {CATALOG_TABLE_PREFIX}{self.name}: {cause}") from None
