"""A first build of a corpus that exceeds `features.max_images`, in a session with other Delta defaults."""

import pytest
from deltalake import DeltaTable

import photogist
from photogist.spark.conf import override_conf
from photogist.tables import DATA_TABLES
from tests.pipeline.scenario import PHOTO, BuildScenario, read_photo_ids

pytestmark = pytest.mark.slow

MAX_IMAGES, PINNED_ID = 20, "p017"
DELTA_DEFAULTS = {"columnMapping.mode": "name", "enableDeletionVectors": "true", "checkpointPolicy": "v2"}


@pytest.fixture(scope="module")
def lake(spark, demo_source, tmp_path_factory):
    scenario = BuildScenario.create(spark, tmp_path_factory.mktemp("sampled"), demo_source)
    conf = {f"spark.databricks.delta.properties.defaults.{key}": value for key, value in DELTA_DEFAULTS.items()}
    with override_conf(spark, conf):
        scenario.build(
            f"features.max_images={MAX_IMAGES}",
            "features.encoder=fast",
            f"selection.pin={PINNED_ID}",
            "topics.min_votes=4",
            "nightly.store_vectors=true",
        )
    return photogist.open_lake(scenario.lake)


def test_only_max_images_are_decoded_and_every_photo_is_kept(lake):
    counts = lake.build.counts
    assert counts["decoded"] == counts["extracted"] == len(lake.table("features")) == MAX_IMAGES
    assert counts["kept"] == counts["pictures"] == len(lake.table("memberships", topic_id="_all")) == 67


def test_every_topic_has_picks(lake):
    assert {row["topic_id"] for row in lake.rows("representatives")} == {topic["topic_id"] for topic in lake.topics()}


def test_pinned_and_most_faved_photos_are_decoded(lake):
    assert {PINNED_ID, PHOTO} <= set(read_photo_ids(lake, "features"))


def test_candidate_vectors_are_stored_on_request(lake):
    assert {type(row["vector"]) for row in lake.rows("candidates")} == {bytes}


def test_session_defaults_do_not_change_the_table_protocol(lake):
    assert {DeltaTable(f"{lake.uri}/{table.name}").protocol().min_reader_version for table in DATA_TABLES} == {1}
