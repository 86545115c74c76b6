"""Search by tags and topics, on synthetic lakes."""

import json
import tarfile
from pathlib import Path

import msgspec
import pyarrow as pa
import pytest
from click.testing import CliRunner

from photogist import UsageError, load_settings, open_lake
from photogist.cli.main import main
from photogist.features.feature_set import FeatureSet
from photogist.lake.directory import LakeDirectory
from photogist.lake.withdrawals import WithdrawalLog
from photogist.scoring.attractiveness import AttractivenessModel
from photogist.selection.analysis import TopicContext
from photogist.selection.summary import summarize_collection
from tools.harness.lake_factory import (
    DEFAULT_SPACE,
    generate_corpus_model,
    generate_features,
    generate_vectors,
    publish_tables,
    write_small_lake,
)

PHOTO_IDS = [f"p{index:02}" for index in range(90)]
TAGS = {
    "p00": ["sandiego", "dog", "snow"],
    "p01": ["San Diego", "dog"],
    "p02": ["polar", "bear", "snow"],
    "p03": ["polarbear", "cañón"],
    "p04": ["canon", "sunset", "harbor"],
    "p05": ["Straßenbahn", "city", "house"],
    "p06": ["cub"],
}
TOPICS = {"scuba": PHOTO_IDS[30:], "snow": ["p00", "p02", "p07"], "other": PHOTO_IDS[:30]}
OWN_SPACE = "own-384"


def search_ids(lake, query, n=12, **options):
    return [photo["photo_id"] for photo in lake.search(query, n, **options)]


def invoke_search(lake, *arguments):
    return CliRunner().invoke(main, ["search", *arguments, "--lake", lake.uri], catch_exceptions=False)


def write_cat_lake(lake_path, features, digests):
    """Publish photos with the tag `cat` and `digests` by id, and with the batches `features`."""
    space = "dinov2-other"
    photos = {"photo_id": list(digests), "digest": list(digests.values()), "tags": [["cat"]] * len(digests)}
    tables = {"photos": [photos], "features": features, "models": [generate_corpus_model(space)]}
    publish_tables(lake_path, tables, {}, space=space)
    return open_lake(lake_path)


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    return open_lake(write_small_lake(tmp_path_factory.mktemp("search") / "lake", TOPICS, tags=TAGS, space=OWN_SPACE))


@pytest.mark.parametrize(
    ("query", "expected_ids"),
    [
        ("SAN DIEGO", {"p00", "p01"}),
        ("polar bear", {"p02", "p03"}),
        ("#cub", {"p06"}),
        ("cities", {"p05"}),
        ("strassenbahn", {"p05"}),
        ("dog snow", {"p00"}),
        ("dogs in the snow", {"p00"}),
        ("sunst", {"p04"}),
        ("san deigo", {"p00", "p01"}),
        ("harbour", {"p04"}),
        ("horse", set()),
        ("dog bear", set()),
        ("the", set()),
        ("???", set()),
        ("' OR 1=1 -- \udc80", set()),
    ],
)
def test_search_matches_tags(lake, query, expected_ids):
    assert set(search_ids(lake, query)) == expected_ids


@pytest.mark.parametrize(("query", "expected_ids"), [("Cañón", ["p03", "p04"]), ("canon", ["p04", "p03"])])
def test_exact_tag_precedes_variant(lake, query, expected_ids):
    assert search_ids(lake, query) == expected_ids


def test_tagged_photos_precede_other_members_of_topic(lake):
    assert [photo["match"] for photo in lake.search("snow")] == ["tag", "tag", "topic"]


def test_results_are_the_picks_of_the_selection_function(lake):
    photos = lake.table("photos", ["photo_id", "owner", "tags", "embedding"], photo_id=TOPICS["scuba"]).sort_by(
        "photo_id"
    )
    features = lake.table("features", photo_id=TOPICS["scuba"]).sort_by("photo_id")
    table = pa.table(features.to_pydict() | photos.to_pydict() | {"signal": pa.nulls(len(photos))})
    model = msgspec.json.decode(lake.rows("models")[0]["parameters"], type=AttractivenessModel)
    context = TopicContext("search", model, parent_is_final=True)
    selection = summarize_collection(FeatureSet.from_arrow(OWN_SPACE, table, 0), context, load_settings(), 6)
    assert search_ids(lake, "scuba", 6) == [pick.photo_id for pick in selection.picks]


def test_results_omit_near_duplicates_and_still_reach_n(tmp_path):
    features = generate_features(PHOTO_IDS, generate_vectors(90), "dinov2-other")
    for name in ("embedding", "look", "handmade"):
        features[name] = features[name].take([0] * 87 + [1, 2, 3])
    lake = write_cat_lake(tmp_path, [features], dict(zip(PHOTO_IDS, features["digest"], strict=True)))
    photo_ids = search_ids(lake, "cat")
    assert (len(photo_ids), set(PHOTO_IDS[87:]) < set(photo_ids)) == (4, True)


def test_photos_without_current_features_come_last(tmp_path):
    features = generate_features(["a", "b", "removed"], generate_vectors(3), "dinov2-other")
    lake = write_cat_lake(tmp_path, [features], {"a": "changed", "b": features["digest"][0], "c": None})
    photo_ids = search_ids(lake, "cat")
    assert (photo_ids[0], sorted(photo_ids[1:])) == ("b", ["a", "c"])


def test_photos_without_images_are_ordered_by_signal(tmp_path):
    photos = {"photo_id": ["a", "b", "c"], "tags": [["cat"]] * 3, "faves": [0, None, 7]}
    publish_tables(tmp_path, {"photos": [photos], "thresholds": [{"topic_id": ["_all"], "signal": ["faves"]}]}, {})
    assert search_ids(open_lake(tmp_path), "cat") == ["c", "a", "b"]


@pytest.mark.parametrize("space", ["classic", None])
def test_tag_search_needs_neither_model_nor_images(tmp_path, space):
    lake = open_lake(write_small_lake(tmp_path, {"pets": PHOTO_IDS[:4]}, tags=TAGS, space=space))
    assert set(search_ids(lake, "dog")) == {"p00", "p01"}


def test_search_of_lake_without_photos_finds_nothing(tmp_path):
    publish_tables(tmp_path, {}, {}, space=DEFAULT_SPACE)
    assert open_lake(tmp_path).search("dog") == []


def test_search_omits_photos_banned_by_build_or_caller(tmp_path):
    settings = load_settings(None, ["selection.ban=p00"])
    lake = open_lake(write_small_lake(tmp_path, {"pets": PHOTO_IDS[:3]}, space=None, settings=settings))
    assert search_ids(lake, "pets", settings=load_settings(None, ["selection.ban=p01"])) == ["p02"]


def test_loaded_index_omits_photo_withdrawn_later(tmp_path):
    lake = open_lake(write_small_lake(tmp_path, {"pets": PHOTO_IDS[:5]}, tags=TAGS, space=OWN_SPACE))
    assert search_ids(lake, "sunst") == ["p04"]
    WithdrawalLog(LakeDirectory(lake.uri)).record(lake.build, {"p04": "private"})
    assert sorted(search_ids(lake, "pets")) == PHOTO_IDS[:4]
    assert "sunset" not in lake.search_engine.search("sunst", 1, load_settings(), may_download=False).message


def test_search_reads_lake_of_first_format(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "lake" / "format-1.tar.xz") as archive:
        archive.extractall(tmp_path)
    photo_ids = search_ids(open_lake(tmp_path / "lake"), "_all", 100)
    assert photo_ids
    assert {"photo-02", "photo-04"}.isdisjoint(photo_ids)  # The banned and the private photo.


@pytest.mark.parametrize(("query", "n"), [(" ", 1), ("dog " * 30, 1), ("x" * 1000, 1), ("dog", 0)])
def test_search_rejects_invalid_arguments(lake, query, n):
    with pytest.raises(UsageError):
        lake.search(query, n)


def test_command_prints_results_of_api_as_json(lake):
    photos = json.loads(invoke_search(lake, "scuba", "-n", "3", "--json").stdout)
    assert photos == lake.search("scuba", 3)
    assert [(photo["rank"], photo["path"]) for photo in photos][2] == (3, f"/private/{photos[2]['photo_id']}.jpg")


def test_command_reports_correction_on_stderr(lake):
    result = invoke_search(lake, "sunst")
    assert result.stdout.split() == ["rank", "match", "photo", "1", "tag", "/private/p04.jpg"]
    assert result.stderr == "Showing results for 'sunset'.\n"


def test_command_says_when_nothing_matches(lake):
    result = invoke_search(lake, "xqzvk", "--json")
    assert (result.exit_code, json.loads(result.stdout)) == (0, [])
    assert result.stderr.startswith("No photo matches 'xqzvk'.")
