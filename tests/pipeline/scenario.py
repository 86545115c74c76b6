"""A source that tests change between builds, and the lake that is built from it."""

import csv
import shutil
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from click.testing import CliRunner
from deltalake import DeltaTable

import photogist
from photogist.cli.main import main
from photogist.lake.scan import read_table_rows
from photogist.spark.conf import SMALL_BUILD_CONF, override_conf
from photogist.tables import TABLES

# These sort last, which puts them in Delta's file statistics.
OWNER, TAG, PHOTO, PRIVATE_PHOTO = "zz-owner", "zzuniquetag", "zz-popular", "zz-private"
SETTING_OVERRIDES = (
    "nightly.keep_builds=2",
    "selection.budget=20",
    f"selection.ban={OWNER}-0",
    "topics.min_votes=1",
    "topics.max_topics=2000",
)
LAKE_NAME = "a `lake` [${spark.master}]"  # With characters that are special in SQL, globs and Spark properties.


@dataclass
class BuildScenario:
    """The source is Parquet with embedded images, so that any change rewrites the file that holds all of them."""

    spark: object
    directory: Path
    rows: dict
    unused_rows: list

    @classmethod
    def create(cls, spark, directory, demo_source):
        photos = [
            {"owner": row["owner"], "tags": row["tags"].split()[:2], "faves": int(row["faves"] or 0), "public": True}
            | {"image": (demo_source.parent / row["path"]).read_bytes()}
            for row in csv.DictReader(demo_source.read_text().splitlines())
        ]
        rows = {f"p{index:03}": photo for index, photo in enumerate(photos[:60])}
        for index, photo in enumerate(photos[60:66]):
            rows[f"{OWNER}-{index}"] = photo | {"owner": OWNER, "tags": [TAG, *photo["tags"]]}
        rows[PHOTO] = photos[66] | {"faves": 500}
        rows[PRIVATE_PHOTO] = photos[67] | {"owner": OWNER, "public": False}
        return cls(spark, directory, rows, photos[68:])

    @property
    def source(self):
        return self.directory / "photos.parquet"

    @property
    def lake(self):
        return self.directory / LAKE_NAME

    def copy_to(self, directory):
        """Return an independent copy in `directory`."""
        shutil.copytree(self.lake, directory / LAKE_NAME)
        rows = {photo_id: dict(row) for photo_id, row in self.rows.items()}
        return BuildScenario(self.spark, directory, rows, list(self.unused_rows))

    def write_source(self):
        pq.write_table(pa.Table.from_pylist([{"id": key} | row for key, row in self.rows.items()]), self.source)

    def build(self, *overrides, lake=None, stage=None):
        self.write_source()
        settings = photogist.load_settings(None, [*SETTING_OVERRIDES, *overrides])
        with override_conf(self.spark, SMALL_BUILD_CONF):  # Only for speed, where `spark.small_build_rows` is 0.
            return photogist.build(self.spark, self.source, lake or self.lake, settings=settings, stage=stage)

    def open_lake(self, build_id=None):
        return photogist.open_lake(self.lake, build_id)

    def run_command(self, *arguments):
        return CliRunner().invoke(main, [*arguments, "--lake", str(self.lake)])


def find_plain_tables_with(lake_directory, photo_id):
    """Return the names of the tables whose latest version has a row of `photo_id`, as a plain reader sees them."""
    names = (table.name for table in TABLES if "photo_id" in table.column_names)
    return [name for name in names if read_table_rows(DeltaTable(lake_directory / name), None, photo_id=photo_id)]


def read_photo_ids(lake, table_name, **where):
    return sorted(row["photo_id"] for row in lake.rows(table_name, ["photo_id"], **where))
