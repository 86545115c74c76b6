"""A table with bad images, visibility flags, precomputed embeddings and a topic column, built twice."""

import shutil
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import photogist
from photogist.tables import BUILDS, TABLES
from tests.pipeline.scenario import read_photo_ids

SETTINGS = {"topics.column": "city", "selection.budget": 5, "selection.candidates": 20, "selection.pin": ["39"]}
IMAGE_IDS = [str(index) for index in range(40)]


def write_table(directory, private_ids=()):
    rng = np.random.default_rng(0)
    rows = [
        {
            "id": photo_id,
            "path": "_DSC0001.JPG" if photo_id == "0" else f"{photo_id}.jpg",
            "city": "Rome" if index < 10 else "Oslo",
            "faves": 1000 if photo_id == "38" else index % 7,
            "public": photo_id not in private_ids,
            "safe": True,
            "embedding": None if photo_id == "vectorless" else rng.normal(size=16).tolist(),
            "owner": f"owner{photo_id}",
            "license": "by 2.0",
            "source_url": f"https://example.invalid/{photo_id}",
            "tags": "boat",
            "lat": 41.901,
            "lon": 12.483,
        }
        for index, photo_id in enumerate([*IMAGE_IDS, "missing", "empty", "cut", "text", "vectorless"])
    ]
    flagged_row = rows[1] | {"owner": "secretowner", "tags": "secrettag", "city": "secretcity"}
    rows += [flagged_row | {"id": "secret1", "public": False}, flagged_row | {"id": "secret2", "safe": False}]
    rows += [{"id": "imageless", "city": "Rome", "faves": 10, "public": True, "safe": True}]
    pq.write_table(pa.Table.from_pylist(rows), directory / "photos.parquet")
    return directory / "photos.parquet"


@pytest.fixture(scope="module")
def builds(spark, demo_source, tmp_path_factory):
    """Two builds of one lake, which tests must not change. `first_rows` was read before the second build."""
    directory, lake = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("lake")
    image_paths = sorted((demo_source.parent / "images").iterdir())[3::7]
    file_names = ["_DSC0001.JPG", *(f"{photo_id}.jpg" for photo_id in IMAGE_IDS[1:]), "vectorless.jpg"]
    for file_name, image_path in zip(file_names, image_paths, strict=False):
        shutil.copy(image_path, directory / file_name)
    (directory / "empty.jpg").touch()
    (directory / "cut.jpg").write_bytes((directory / "1.jpg").read_bytes()[:3000])
    (directory / "text.jpg").write_text("not an image")

    settings = photogist.load_settings(None, SETTINGS)
    photogist.build(spark, write_table(directory), lake, settings=settings)
    first_lake = photogist.open_lake(lake)
    first_rows = {table.name: first_lake.rows(table.name) for table in TABLES if table != BUILDS}
    summary = photogist.summarize(directory / "photos.parquet", settings=settings)

    shutil.copy(image_paths[-1], directory / "2.jpg")
    settings = photogist.load_settings(None, SETTINGS | {"features.thumbnails": "picks"})
    photogist.build(spark, write_table(directory, private_ids=["3"]), lake, settings=settings)
    return SimpleNamespace(
        first=first_lake.build, first_rows=first_rows, summary=summary, lake=photogist.open_lake(lake)
    )


def get_first_ids(builds, table_name, topic_id=None):
    return {row["photo_id"] for row in builds.first_rows[table_name] if topic_id in (None, row.get("topic_id"))}


def test_each_unusable_row_is_rejected_with_its_reason(builds):
    assert {row["photo_id"]: row["reason"] for row in builds.first_rows["rejects"]} == {
        "missing": "missing",
        "empty": "empty",
        "cut": "truncated",
        "text": "undecodable",
        "vectorless": "no_embedding",
        "secret1": "private",
        "secret2": "unsafe",
    }
    assert get_first_ids(builds, "photos") == {*IMAGE_IDS, "imageless"}
    assert builds.first.counts["read"] == 48


def test_summarize_rejects_the_same_rows_as_a_build(builds):
    assert builds.summary.set_aside == builds.first.set_aside


def test_flagged_photos_reach_only_rejects(builds):
    assert [name for name, rows in builds.first_rows.items() if "secret" in str(rows)] == ["rejects"]


def test_coordinates_are_not_published_by_default(builds):
    assert {(row["latitude"], row["longitude"]) for row in builds.first_rows["photos"]} == {(None, None)}


def test_pick_carries_its_credit(builds):
    pick = builds.lake.picks("_all")[0]
    assert (pick["owner"], pick["license"], pick["source_url"]) == ("owner39", "by 2.0", "https://example.invalid/39")


def test_photo_without_an_image_counts_only_for_the_threshold(builds):
    (rome,) = (row for row in builds.first_rows["thresholds"] if row["topic_id"] == "Rome")
    assert (rome["rated_photos"], rome["threshold"]) == (11, pytest.approx((24 + 10) / 11))
    assert "imageless" not in get_first_ids(builds, "candidates")


def test_precomputed_embeddings_replace_the_model(builds):
    assert {row["space"] for row in builds.first_rows["models"]} == {"own-16"}
    assert {row["embedding"] for row in builds.first_rows["features"]} == {None}


def test_large_topic_is_sampled_but_keeps_pinned_or_most_faved_photos(builds):
    candidate_ids = get_first_ids(builds, "candidates", "_all")
    assert {"38", "39"} < candidate_ids and 12 <= len(candidate_ids) <= 28


def test_small_topic_is_not_sampled(builds):
    assert len(get_first_ids(builds, "candidates", "Rome")) == 10


def test_second_build_decodes_only_the_changed_image(builds):
    assert (builds.first.counts["decoded"], builds.lake.build.counts["decoded"]) == (40, 1)
    old_records = {row["photo_id"]: row["handmade"] for row in builds.first_rows["features"]}
    rows = builds.lake.rows("features")
    assert [row["photo_id"] for row in rows if row["handmade"] != old_records[row["photo_id"]]] == ["2"]


def test_photo_that_turns_private_remains_only_in_rejects(builds):
    table_names = [table.name for table in TABLES if "photo_id" in table.column_names]
    assert [name for name in table_names if "3" in read_photo_ids(builds.lake, name)] == ["rejects"]


def test_thumbnails_can_be_limited_to_picks_and_covers(builds):
    assert len(get_first_ids(builds, "thumbnails")) == 40
    cover_ids = {topic["cover_photo_id"] for topic in builds.lake.topics()}
    expected_ids = cover_ids.union(read_photo_ids(builds.lake, "representatives"))
    assert read_photo_ids(builds.lake, "thumbnails") == sorted(expected_ids)


@pytest.mark.parametrize(("is_truncated", "message"), [(False, "listed images failed"), (True, "max_lost_share")])
def test_incomplete_source_publishes_nothing(spark, builds, tmp_path, is_truncated, message):
    lake, source = shutil.copytree(builds.lake.uri, tmp_path / "lake"), write_table(tmp_path, private_ids=["3"])
    if is_truncated:  # Otherwise, only the images are missing.
        pq.write_table(pq.read_table(source)[-1:], source)
    with pytest.raises(photogist.PhotogistError, match=message):
        photogist.build(spark, source, lake, settings=photogist.load_settings(None, SETTINGS))
    assert photogist.open_lake(lake).build == builds.lake.build
    assert not (lake / "_staging").exists()
