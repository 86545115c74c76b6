import subprocess
import sys

import pyarrow as pa
import pytest

from photogist.settings import Settings
from photogist.settings.topics import TopicSettings
from photogist.spark.arrow import create_dataframe
from photogist.stages.tag_counts import CELLS_PER_BLOCK
from photogist.stages.topics import (
    PhotoVectors,
    build_source_network,
    build_topic_network,
    load_source_network,
    store_source_network,
)
from photogist.tables.corpus import PHOTOS
from photogist.tables.network import NETWORK_TABLES
from photogist.topics.layout import ITERATION_COUNT
from tests.topics.corpora import NetworkView, generate_themed_photos
from tests.topics.visual_corpora import BACKGROUND, VisualNetworkView, create_text_space, create_visual_photos


def create_photos_frame(spark, rows):
    """Return a `photos` DataFrame for the partial `rows`, with the row index as `photo_id`."""
    rows = [row | {"photo_id": str(index)} for index, row in enumerate(rows)]
    return create_dataframe(spark, pa.Table.from_pylist(rows, PHOTOS.schema))


def sort_table_rows(arrow_tables):
    """Return the rows of each of `arrow_tables`, sorted by the table's key."""
    return {
        table.name: arrow_tables[table.name].sort_by([(name, "ascending") for name in table.key]).to_pylist()
        for table in NETWORK_TABLES
    }


def run_topics_stage(photos, materializer, vectors=None, approved_names=None, **topic_settings):
    """Run `build_topic_network`, check the output columns, and return the sorted rows of each table."""
    settings = Settings(topics=TopicSettings(**topic_settings))
    source = build_source_network(photos, settings, materializer)
    source = load_source_network(store_source_network(source, photos.sparkSession))
    frames = build_topic_network(photos, settings, materializer, source, vectors, approved_names)
    expected_columns = {table.name: table.column_names for table in NETWORK_TABLES}
    assert {name: frame.columns for name, frame in frames.items()} == expected_columns
    return sort_table_rows({name: frame.toArrow() for name, frame in frames.items()})


def test_build_topic_network_matches_in_memory_oracle(spark, materializer, monkeypatch):
    monkeypatch.setattr("photogist.stages.tag_counts.MAX_DRIVER_TAG_BYTES", 0)  # Count on the executors.
    rows = [
        *generate_themed_photos(),
        *generate_themed_photos(photo_count=90, owner_count=0, seed=1),
        *[("many-photos", ["maui", f"place{index}x", f"place{index + 1}x"]) for index in range(1100)],
        *[("many-tags", [f"place{index}x" for index in range(start, start + 300)]) for start in range(0, 1000, 100)],
        *[("owner1", tags) for tags in (None, [], [None, "fall", "waterfall"], [""], ["x" * 5000])],
    ]
    expected = sort_table_rows(NetworkView(rows, min_votes=2).tables)
    assert len(expected["topics"]) ** 2 > CELLS_PER_BLOCK  # The count matrix must span several blocks.
    photos = create_photos_frame(spark, [{"owner": owner, "tags": tags} for owner, tags in rows])
    assert run_topics_stage(photos.repartition(3), materializer, min_votes=2) == expected


@pytest.mark.parametrize(
    "tag_lists", [[], [None, []], [["nikon"], ["?"], ["cat"]]], ids=["empty", "untagged", "no frequent tag"]
)
def test_build_topic_network_without_usable_tags_returns_only_corpus_topic(spark, materializer, tag_lists):
    tables = run_topics_stage(create_photos_frame(spark, [{"tags": tags} for tags in tag_lists]), materializer)
    assert [(row["topic_id"], row["photo_count"]) for row in tables["topics"]] == [("_all", len(tag_lists))]
    assert tables == sort_table_rows(NetworkView([(None, tags) for tags in tag_lists]).tables)


def test_build_topic_network_creates_linked_topics_from_column(spark, materializer):
    tags_by_city = {
        "Venice": ["canal", "boat", "nikon"],
        "Venezia": ["gondola"],
        "Amsterdam": ["canal", "bike"],
        "_all": ["desert", "nikon"],
        "Private": ["canal"],
        " ": [],
        None: ["canal"],
    }
    photos = create_photos_frame(spark, [{"context": city, "tags": tags} for city, tags in tags_by_city.items()] * 2)
    edits = {"merge": {"Venice": ("venezia",)}, "ban": ("private",), "rename": {"amsterdam": "Mokum"}}
    tables = run_topics_stage(photos, materializer, column="city", **edits)
    assert [(row["topic_id"], row["label"], row["kind"], row["photo_count"]) for row in tables["topics"]] == [
        ("Amsterdam", "Mokum", "column", 2),
        ("Venice", "Venice", "column", 4),
        ("__all", "_all", "column", 2),
        ("_all", "All photos", "corpus", 14),
        ("_rest", "Other photos", "rest", 6),
    ]
    origins = {row["topic_id"]: row["origin"] for row in tables["memberships"]}
    assert origins == {"Amsterdam": "column", "Venice": "column", "__all": "column", "_all": None, "_rest": None}
    links = [(row["topic_id"], row["linked_topic_id"]) for row in tables["topic_links"]]
    assert links == [("Amsterdam", "Venice"), ("Venice", "Amsterdam")]


def test_build_topic_network_withholds_unapproved_column_values_and_adds_promoted_ones(spark, materializer):
    cities = ["Paris"] * 20 + ["Rome"] * 15 + ["Oslo"] * 2 + ["Bern"]
    photos = create_photos_frame(spark, [{"context": city} for city in cities])
    tables = run_topics_stage(photos, materializer, None, ["Paris"], column="city", max_topics=2, promote=("bern",))
    assert {row["topic_id"]: row["photo_count"] for row in tables["topics"]} == {
        "Bern": 1,
        "Paris": 20,
        "_all": 38,
        "_rest": 17,
    }
    (pending,) = tables["dropped_tags"]
    assert (pending["tag"], pending["reason"], pending["photo_count"]) == ("Rome", "pending", 15)
    assert [cities[int(photo_id)] for photo_id in pending["sample_photo_ids"]] == ["Rome"] * 12


@pytest.mark.parametrize(("value", "expected_ids"), [(None, ["_all"]), ("1", ["1", "_all"])])
def test_build_topic_network_accepts_column_of_untagged_photo(spark, materializer, value, expected_ids):
    tables = run_topics_stage(create_photos_frame(spark, [{"context": value}]), materializer, column="album")
    assert [row["topic_id"] for row in tables["topics"]] == expected_ids


def test_build_topic_network_infers_topics_like_in_memory_oracle(spark, materializer):
    groups = [("zebra", 3, "zebra"), ("zebra", 6), ("giraffe", 6), (None, 2)]
    table = create_visual_photos(*groups, *BACKGROUND)
    photos = create_photos_frame(spark, [{"tags": tags.split()} for tags in table["tags"].to_pylist()])
    rows = create_dataframe(spark, table.select(["photo_id", "embedding", "look"])).where("embedding IS NOT NULL")
    tables = run_topics_stage(photos, materializer, PhotoVectors(rows, "test", create_text_space()))
    assert tables == sort_table_rows(VisualNetworkView(*groups, iteration_count=ITERATION_COUNT).tables)


@pytest.mark.parametrize("infer", [True, False])
def test_build_topic_network_without_text_space_logs_reason_unless_disabled(spark, caplog, infer):
    caplog.set_level("INFO", "photogist")
    photos, settings = create_photos_frame(spark, []), Settings(topics=TopicSettings(infer=infer))
    build_topic_network(photos, settings, lambda _, frame: frame, vectors=PhotoVectors(photos, "classic", None))
    assert ("features.set = classic" in caplog.text) == infer


def test_topics_stage_does_not_import_scikit_learn():
    """Executors import the stage's modules, and do not have scikit-learn."""
    script = "import sys, photogist.stages.topics; print('sklearn' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
