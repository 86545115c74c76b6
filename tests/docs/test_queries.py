"""The examples in docs/querying.md, checked against rows read directly from the sample dataset's lake."""

from unittest import mock

import pandas as pd
import pyarrow as pa
import pytest
from deltalake import DeltaTable
from PIL import Image

import photogist
from photogist.spark import views
from photogist.tables import PHOTOS, REPRESENTATIVES
from photogist.tables.network import TOPIC_LINKS, TOPICS
from tests.docs.pages import read_code_blocks

PATH_QUERY, GRID_QUERY, PAGE_QUERY, RELATED_QUERY = read_code_blocks("sql", "querying.md")
EXAMPLES = [*read_code_blocks("python", "querying.md"), f"picks = spark.sql({PATH_QUERY!r}).collect()"]
(LAKE_API_EXAMPLE,) = (code for code in EXAMPLES if "lake.picks(" in code)
(POLLING_EXAMPLE,) = (code for code in EXAMPLES if "sync_site" in code)
TOP_FIVE_QUERIES = [code for code in EXAMPLES if code not in (LAKE_API_EXAMPLE, POLLING_EXAMPLE)]


@pytest.fixture
def run_example(spark, demo_lake, tmp_path, monkeypatch):
    """Return a function that executes an example on `demo_lake` and returns its global variables."""
    (tmp_path / "lake").symlink_to(demo_lake)
    monkeypatch.chdir(tmp_path)

    def execute_code(code):
        exec(code.replace("/full/path/to", str(tmp_path)), namespace := {"spark": spark})
        return namespace

    return execute_code


@pytest.fixture(scope="module")
def query_views(spark, demo_lake, tmp_path_factory):
    """Return a function that runs a query on the views of `demo_lake` and returns a dictionary per row."""
    spark.sql(f"CREATE SCHEMA site LOCATION '{tmp_path_factory.mktemp('warehouse')}'")
    with mock.patch.object(views, "VIEW_TABLES", (PHOTOS, TOPICS, TOPIC_LINKS, REPRESENTATIVES)):  # For speed.
        views.LakeViews(spark, str(demo_lake), "site").register_builds(photogist.list_builds(demo_lake))
    yield lambda query, **arguments: [row.asDict() for row in spark.sql(query, **arguments).collect()]
    spark.sql("DROP SCHEMA site CASCADE")


def read_table(lake_path, table_name):
    return pa.table(DeltaTable(lake_path / table_name).scan()).to_pylist()


@pytest.mark.parametrize("code", TOP_FIVE_QUERIES, ids=range(len(TOP_FIVE_QUERIES)))
def test_query_returns_top_five_picks_of_every_topic(run_example, demo_lake, code):
    result = run_example(code)["picks"]
    rows = result.to_dict("records") if isinstance(result, pd.DataFrame) else [row.asDict() for row in result]
    faves_by_id = {photo["photo_id"]: photo["faves"] for photo in read_table(demo_lake, "photos")}
    picks = [pick | {"faves": faves_by_id[pick["photo_id"]]} for pick in read_table(demo_lake, "representatives")]
    columns = ["label", "rank", "path", *(["faves"] if "faves" in code else [])]
    actual = pd.DataFrame(rows)[columns].sort_values(columns, ignore_index=True)
    expected = pd.DataFrame(picks).query("rank <= 5")[columns].sort_values(columns, ignore_index=True)
    assert len(expected) > 5
    pd.testing.assert_frame_equal(actual, expected, check_dtype=False)


def test_lake_api_example_reads_top_ranked_topic(run_example, demo_lake):
    namespace = run_example(LAKE_API_EXAMPLE)
    topic_id = namespace["topic"]["topic_id"]
    topic_picks = [pick for pick in read_table(demo_lake, "representatives") if pick["topic_id"] == topic_id]
    expected_ids = [pick["photo_id"] for pick in sorted(topic_picks, key=lambda pick: pick["rank"])[:10]]
    max_interestingness = max(topic["interestingness"] for topic in read_table(demo_lake, "topics"))
    assert namespace["topic"]["interestingness"] == max_interestingness
    assert [pick["photo_id"] for pick in namespace["picks"]] == expected_ids
    assert namespace["jpegs"].keys() == set(expected_ids)
    assert len(namespace["members"]) == namespace["topic"]["photo_count"] >= 10


def test_grid_query_returns_topics_by_interestingness_with_their_covers(query_views, demo_lake):
    owners_by_id = {photo["photo_id"]: photo["owner"] for photo in read_table(demo_lake, "photos")}
    topics = [topic for topic in photogist.open_lake(demo_lake).topics() if not topic["topic_id"].startswith("_")]
    expected = [(topic["label"], owners_by_id[topic["cover_photo_id"]]) for topic in topics[:24]]
    assert len(expected) > 5 and [(row["label"], row["owner"]) for row in query_views(GRID_QUERY)] == expected


def test_page_query_returns_the_first_picks_with_their_image_sizes(query_views, demo_lake):
    lake = photogist.open_lake(demo_lake)
    topic_id = lake.topics()[0]["topic_id"]
    expected = [(pick["photo_id"], Image.open(pick["path"]).size) for pick in lake.picks(topic_id, 12)]
    rows = query_views(PAGE_QUERY, topic_id=topic_id)
    assert len(expected) >= 10 and [(row["photo_id"], (row["width"], row["height"])) for row in rows] == expected


def test_related_query_returns_the_strongest_links(query_views, demo_lake):
    links = sorted(read_table(demo_lake, "topic_links"), key=lambda row: (-row["association"], row["linked_topic_id"]))
    topic_id = links[0]["topic_id"]
    expected_ids = [link["linked_topic_id"] for link in links if link["topic_id"] == topic_id][:6]
    assert [row["topic_id"] for row in query_views(RELATED_QUERY, topic_id=topic_id)] == expected_ids


def test_polling_example_exports_each_build_once(run_example, demo_lake):
    sync_site, exports = run_example(POLLING_EXAMPLE)["sync_site"], []
    sync_site(sync_site(None, exports.append), exports.append)
    assert list(map(len, exports)) == [len(read_table(demo_lake, "representatives"))]
