"""Catalog views through commits, kills and catalog failures. tests/cluster/test_metastore.py uses a real metastore."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

import photogist
from photogist.errors import PhotogistError, UsageError
from photogist.lake.directory import MARKER, LakeDirectory
from photogist.pipeline import commit
from photogist.pipeline.lifecycle import execute_command, lock_lake
from photogist.settings.spark import SparkSettings
from photogist.spark import views
from photogist.spark.conf import SMALL_BUILD_CONF, override_conf
from photogist.spark.writer import LakeWriter
from photogist.tables import PHOTOS, REPRESENTATIVES
from tools.harness.lake_factory import write_small_lake

LAKE_NAME = "a `secret` ${spark.master}"  # Special in SQL, and a word that Spark redacts.
SCHEMA = "`1_site`"
JOIN_QUERY = f"""
    SELECT DISTINCT photos.owner, picks.owner
    FROM {SCHEMA}.photos JOIN {SCHEMA}.representatives AS picks USING (photo_id)
"""


@dataclass
class SiteLake:
    """A lake whose builds differ in `owner`, which is the same in every row of `photos` and `representatives`."""

    spark: object
    path: Path

    def overwrite_owner(self, owner):
        for table in (PHOTOS, REPRESENTATIVES):
            rows = [row | {"owner": owner} for row in pa.table(DeltaTable(self.path / table.name).scan()).to_pylist()]
            write_deltalake(self.path / table.name, pa.Table.from_pylist(rows, table.schema), mode="overwrite")

    def commit_tables(self, view_schema=None, command="build"):
        directory, settings = LakeDirectory(self.path), SparkSettings(view_schema=view_schema)
        with lock_lake(directory) as inspection:
            draft = inspection.builds[-1]
            return execute_command(
                command, self.spark, directory, settings, 0, lambda run: commit.commit_build(run, draft, inspection, 2)
            )

    def query_owners(self):
        return [tuple(row) for row in self.spark.sql(JOIN_QUERY).collect()]


@pytest.fixture
def site(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(views, "VIEW_TABLES", (PHOTOS, REPRESENTATIVES))  # For speed.
    (tmp_path / LAKE_NAME / MARKER).mkdir(parents=True)
    write_small_lake(tmp_path / LAKE_NAME, {"_all": ["a", "b"]}, credit={"owner": "first"})
    spark.sql(f"CREATE SCHEMA {SCHEMA} LOCATION '{tmp_path}/warehouse'")
    with override_conf(spark, SMALL_BUILD_CONF):
        yield SiteLake(spark, tmp_path / LAKE_NAME)
    spark.sql(f"DROP SCHEMA IF EXISTS {SCHEMA} CASCADE")


def test_views_switch_together_with_the_commit_to_builds(site):
    site.commit_tables(SCHEMA)
    site.overwrite_owner("second")
    assert site.query_owners() == [("first", "first")]

    with (
        mock.patch.object(LakeWriter, "commit_builds", side_effect=KeyboardInterrupt),
        pytest.raises(KeyboardInterrupt),
    ):
        site.commit_tables()
    assert site.query_owners() == [("first", "first")]

    photos_before_commit = site.spark.table(f"{SCHEMA}.photos").select("owner")
    with mock.patch.object(commit, "vacuum_tables", side_effect=KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
        site.commit_tables()
    picks_after_commit = site.spark.table(f"{SCHEMA}.representatives").select("owner")
    assert {row.owner for row in photos_before_commit.union(picks_after_commit).collect()} == {"second"}


def test_catalog_failure_publishes_the_build_and_makes_stale_views_fail(site):
    first_build = site.commit_tables(SCHEMA)
    site.overwrite_owner("second")
    with (
        mock.patch.object(views.LakeViews, "register_builds", side_effect=ConnectionError("No metastore")),
        pytest.raises(PhotogistError, match=r"is published, but .* No metastore"),
    ):
        site.commit_tables()
    assert photogist.list_builds(site.path)[0] == first_build
    with pytest.raises(Exception, match="does not cover the latest build"):
        site.query_owners()
    site.commit_tables()
    assert site.query_owners() == [("second", "second")]


def test_view_that_photogist_did_not_create_is_not_replaced(site):
    site.spark.sql(f"CREATE VIEW {SCHEMA}.photos AS SELECT 'mine' AS owner")
    with pytest.raises(UsageError, match="photos exists, and is not photogist's view"):
        site.commit_tables(SCHEMA)
    assert len(photogist.list_builds(site.path)) == 1
    assert site.spark.table(f"{SCHEMA}.photos").first().owner == "mine"


def test_session_without_the_recorded_views_can_only_forget(site, tmp_path, caplog):
    site.commit_tables(SCHEMA)
    copy = SiteLake(site.spark, shutil.copytree(site.path, tmp_path / "copy"))
    with pytest.raises(UsageError, match="is not photogist's view of"):
        copy.commit_tables(SCHEMA)
    site.spark.sql(f"DROP SCHEMA {SCHEMA} CASCADE")
    with pytest.raises(UsageError, match="which this session's catalog lacks"):
        site.commit_tables()
    with mock.patch.object(commit, "commit_build", return_value=None):
        copy.commit_tables()
        site.commit_tables(command="forget")
        assert "views will fail" in caplog.text
        site.commit_tables("")
        site.commit_tables()


@pytest.mark.parametrize("name", ["my-site", "a..b", "site; DROP TABLE photos", "`a`b`", "site\n"])
def test_view_schema_must_be_an_identifier(name):
    with pytest.raises(UsageError, match=r"spark\.view_schema"):
        photogist.load_settings(None, {"spark.view_schema": name})
