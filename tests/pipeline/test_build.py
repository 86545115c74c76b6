"""One build of the sample dataset on Spark, read without Spark."""

import csv
import io
import json
import subprocess
import sys
from collections import Counter

import deltalake
import numpy as np
import pytest
from PIL import Image

import photogist
from photogist.lake.topic_search import find_topic
from photogist.selection.duplicate_search import find_duplicates
from photogist.tables import BUILDS, DUPLICATES, SCREENED, TABLES


@pytest.fixture(scope="module")
def lake(demo_lake):
    return photogist.open_lake(demo_lake)


@pytest.mark.parametrize("table", TABLES, ids=lambda table: table.name)
def test_table_has_its_declared_columns_at_reader_version_1(demo_lake, table):
    delta_table = deltalake.DeltaTable(demo_lake / table.name)
    assert delta_table.protocol().min_reader_version == 1
    assert [field.name for field in delta_table.schema().fields] == table.column_names


@pytest.mark.parametrize(
    "table", [table for table in TABLES if table.key and table != BUILDS], ids=lambda table: table.name
)
def test_table_has_unique_keys(lake, table):
    keys = [tuple(row.values()) for row in lake.rows(table.name, table.key)]
    assert len(keys) == len(set(keys)) and (keys or table in (SCREENED, DUPLICATES))


def test_counts_equal_the_table_sizes(lake):
    counts = lake.build.counts
    assert counts["read"] == counts["kept"] == counts["decoded"] == len(lake.table("features")) == 300
    assert (counts["topics"], counts["picks"]) == (len(lake.table("topics")), len(lake.table("representatives")))


def test_each_stage_is_timed(lake):
    assert list(lake.build.seconds) == ["ingest", "features", "topics", "summaries", "publish"]


def test_no_temporary_directory_remains(demo_lake):
    expected_names = {"_photogist", "_metrics.json", "_source_cache", *(table.name for table in TABLES)}
    assert {path.name for path in demo_lake.iterdir()} == expected_names


def test_representatives_is_the_last_data_table_committed(demo_lake):
    def get_commit_time(table):
        return (demo_lake / table.name / "_delta_log" / f"{0:020}.json").stat().st_mtime_ns

    assert [table.name for table in sorted(TABLES, key=get_commit_time)[-2:]] == ["representatives", "builds"]


def test_threshold_is_the_mean_of_the_known_faves(lake):
    faves_by_id = {row["photo_id"]: row["faves"] for row in lake.rows("photos") if row["faves"] is not None}
    memberships = [row for row in lake.rows("memberships") if row["photo_id"] in faves_by_id]
    for row in lake.rows("thresholds"):
        faves = [faves_by_id[member["photo_id"]] for member in memberships if member["topic_id"] == row["topic_id"]]
        expected = (pytest.approx(np.mean(faves)), len(faves), "faves")
        assert (row["threshold"], row["rated_photos"], row["signal"]) == expected


def test_picks_are_ranked_members_with_their_credit(lake, demo_source):
    source_rows = {row["id"]: row for row in csv.DictReader(demo_source.read_text().splitlines())}
    topic = find_topic(lake, "balloon")
    picks = lake.picks(topic["topic_id"])
    assert [pick["rank"] for pick in picks] == list(range(1, len(picks) + 1)) and len(picks) > 10
    for pick in picks:
        row = source_rows[pick["photo_id"]]
        assert "balloon" in row["tags"] and pick["label"] == topic["label"]
        assert (pick["path"], pick["owner"]) == (str(demo_source.parent / row["path"]), row["owner"])


def test_candidates_agree_with_the_summary_tables(lake):
    topic_id = find_topic(lake, "balloon")["topic_id"]
    candidates = lake.rows("candidates", topic_id=topic_id)
    represented_counts = {pick["rank"]: pick["stands_for"] for pick in lake.picks(topic_id)}
    cluster_sizes = {row["cluster_id"]: row["photo_count"] for row in lake.rows("clusters", topic_id=topic_id)}
    assert Counter(row["shown_by"] for row in candidates) == represented_counts
    assert Counter(row["cluster_id"] for row in candidates) == cluster_sizes


def test_each_image_of_a_topic_is_a_candidate_or_screened(lake):
    def read_keys(table_name):
        return [(*row.values(),) for row in lake.rows(table_name, ["topic_id", "photo_id"])]

    assert {*read_keys("candidates"), *read_keys("screened")} == set(read_keys("memberships"))


def test_covers_are_distinct_members_of_their_topics(lake):
    covers = {(topic["topic_id"], topic["cover_photo_id"]) for topic in lake.topics()}
    assert covers <= {(row["topic_id"], row["photo_id"]) for row in lake.rows("memberships")}
    assert len({photo_id for _, photo_id in covers}) == len(covers)


def test_duplicates_equal_those_that_summarize_finds(lake, demo_dataset):
    photo_ids, pairs = demo_dataset.photos.photo_ids, find_duplicates(demo_dataset.photos)
    expected = dict(zip(photo_ids[pairs.indices], photo_ids[pairs.original_indices], strict=True))
    assert {row["photo_id"]: row["duplicate_of"] for row in lake.rows("duplicates")} == expected != {}


def test_executors_extract_the_same_features_as_summarize(lake, demo_dataset):
    stored_rows = {row["photo_id"]: (row["embedding"], row["handmade"]) for row in lake.rows("features")}
    photos = demo_dataset.photos
    for photo_id, embedding, record in zip(photos.photo_ids, photos.embedding, photos.handcrafted, strict=True):
        assert stored_rows[photo_id] == (embedding.tobytes(), record.tobytes())


def test_thumbnail_is_a_small_jpeg_without_metadata(lake):
    (jpeg,) = lake.thumbnails([lake.picks("_all", 1)[0]["photo_id"]]).values()
    image = Image.open(io.BytesIO(jpeg))
    assert (image.format, max(image.size), dict(image.getexif())) == ("JPEG", 400, {})


def test_models_are_stored_as_json(lake):
    kinds = {row["kind"] for row in lake.rows("models") if json.loads(row["parameters"])}
    assert kinds == {"attractiveness", "clusters", "concepts"}


@pytest.fixture
def untagged_directory(demo_dataset, tmp_path):
    for photo_id in demo_dataset.photos.photo_ids[:100]:
        (tmp_path / f"{photo_id}.jpg").symlink_to(demo_dataset.rows[photo_id].path)
    return tmp_path


def test_summarize_applies_the_lakes_models_to_untagged_images(demo_lake, demo_dataset, untagged_directory):
    def sum_faves(picks):
        return sum(demo_dataset.rows[pick.photo_id.removesuffix(".jpg")].faves or 0 for pick in picks)

    default_picks = photogist.summarize(untagged_directory).picks
    pretrained_picks = photogist.summarize(untagged_directory, lake=demo_lake).picks
    assert sum_faves(pretrained_picks) > sum_faves(default_picks)


def test_summarize_refuses_models_of_another_feature_space(demo_lake, untagged_directory):
    settings = photogist.load_settings(None, ["features.set=classic"])
    with pytest.raises(photogist.UsageError, match=r"dinov2-\w+.*classic"):
        photogist.summarize(untagged_directory, lake=demo_lake, settings=settings)


def test_jvm_free_api_does_not_import_pyspark(demo_lake, untagged_directory):
    script = "import photogist, sys; photogist.open_lake(sys.argv[1]).table('topics');"
    script += "photogist.summarize(sys.argv[2]); print('pyspark' in sys.modules)"
    command = [sys.executable, "-c", script, demo_lake, untagged_directory]
    assert subprocess.check_output(command, text=True) == "False\n"
