"""Settings of the Spark session."""

import re
from typing import Annotated

from msgspec import Meta

from photogist.errors import UsageError
from photogist.settings.base import Section

_IDENTIFIER = r"([A-Za-z0-9_]+|`([^`]|``)+`)"
_SCHEMA_PATTERN = re.compile(rf"{_IDENTIFIER}(\.{_IDENTIFIER})*")


class SparkSettings(Section, frozen=True):
    master: Annotated[str, Meta(description="Spark master. `spark-submit --master` overrides it.")] = "local[*]"
    driver_memory: Annotated[
        str, Meta(pattern=r"^\d+[mg]$", description="JVM heap size. `spark-submit --driver-memory` overrides it.")
    ] = "4g"
    jars: Annotated[
        str | None, Meta(description="Directory with the Delta and S3A JARs. Default: fetch from Maven.")
    ] = None
    small_build_rows: Annotated[
        int,
        Meta(
            ge=0,
            description="A build of at most this many rows runs with one shuffle partition, no adaptive execution and "
            "no code generation, and deletes all stale rows at once. The picks are the same. 0 disables this.",
        ),
    ] = 20_000
    view_schema: Annotated[
        str | None,
        Meta(
            description="Catalog schema in which each build registers its tables as views. Default: that of earlier "
            'builds, if any. "" stops it.'
        ),
    ] = None
    conf: Annotated[dict[str, str | int | bool], Meta(description="Additional Spark properties.")] = {}

    def __post_init__(self) -> None:
        if self.view_schema and not _SCHEMA_PATTERN.fullmatch(self.view_schema):
            # A ValueError would be reported with the whole section, whose `conf` can hold credentials.
            raise UsageError(
                f"Bad setting spark.view_schema = {self.view_schema!r}. Write SCHEMA or CATALOG.SCHEMA, with backticks "
                "around a name that has other characters than letters, digits and _."
            )
