"""The `builds` table. Committing its row publishes a build."""

import pyarrow as pa

from photogist.tables.schema import Column, Table

BUILDS = Table(
    name="builds",
    grain="retained build",
    key=("build_id",),
    columns=(
        Column("build_id", pa.string(), "Publication time in UTC. Sorts chronologically."),
        Column("format_version", pa.int32(), "Version of the lake layout. A reader refuses a newer one."),
        Column("versions", pa.map_(pa.string(), pa.int64()), "Each table's Delta version in this build."),
        Column("settings", pa.string(), "All settings except Spark's, as JSON."),
        Column(
            "counts", pa.map_(pa.string(), pa.int64()), "Counts of photos, images, topics and picks; see nightly.md."
        ),
        Column(
            "set_aside", pa.map_(pa.string(), pa.int64()), "Rejected rows by reason. With `kept`, they sum to `read`."
        ),
        Column("seconds", pa.map_(pa.string(), pa.float64()), "Duration of each stage."),
        Column("kind", pa.string(), "`build`, `rollback`, `forget`, or `withdrawal` after a stopped build."),
        Column("restores", pa.string(), "The build that a rollback or withdrawal was made from."),
        Column("space", pa.string(), "Feature space of its vectors. Null without images."),
        Column("recipe", pa.string(), "Extractor version: model and settings. Null without images."),
        Column(
            "table_ids", pa.map_(pa.string(), pa.string()), "Each table's Delta id, which changes if it is recreated."
        ),
        Column(
            "checksums",
            pa.map_(pa.string(), pa.int64()),
            "Checksum of each table's rows, and of the build's `inputs`. An unchanged table is not written again.",
        ),
    ),
)
