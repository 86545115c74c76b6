"""Search by appearance, on synthetic vectors that the real text space maps to known words."""

import numpy as np
import pytest

from photogist import UsageError, load_settings, open_lake
from photogist.lake.directory import LakeDirectory
from photogist.lake.withdrawals import WithdrawalLog
from photogist.search import visual_query
from photogist.search.indexes import BuildIndexes
from photogist.search.score_index import ApproximateScorer, ExactScorer
from photogist.text import clip
from photogist.text.vocabulary import load_vocabulary
from tools.harness.lake_factory import (
    DEFAULT_SPACE,
    generate_corpus_model,
    generate_features,
    generate_network,
    generate_subject_vectors,
    publish_tables,
    write_small_lake,
)

SUBJECTS = ("dog", "zebra", "beach", "castle")
PHOTO_IDS = [f"{subject}-{index}" for subject in SUBJECTS for index in range(10)]


def get_subjects(photo_ids):
    return [photo_id.partition("-")[0] for photo_id in photo_ids]


def write_lake(lake_path, photo_ids=PHOTO_IDS, tags=None, visual_topics=None):
    """Publish photos that show the word before the hyphen in their id. `visual_topics` has member ids by topic id."""
    embedding, look = generate_subject_vectors(get_subjects(photo_ids), np.random.default_rng(0))
    features = generate_features(photo_ids, embedding, DEFAULT_SPACE, look)
    photos = {"photo_id": photo_ids, "digest": features["digest"], "tags": list(map((tags or {}).get, photo_ids))}
    tables = {"photos": [photos], "features": [features], "models": [generate_corpus_model(DEFAULT_SPACE)]}
    if visual_topics:
        tables |= generate_network({topic_id: len(ids) for topic_id, ids in visual_topics.items()})
        tables["topics"][0]["kind"] = ["visual"] * len(visual_topics)
        tables["memberships"] = [{"topic_id": [key] * len(ids), "photo_id": ids} for key, ids in visual_topics.items()]
    publish_tables(lake_path, tables, {}, space=DEFAULT_SPACE)
    return open_lake(lake_path)


def search_ids(lake, query, n=10):
    return [photo["photo_id"] for photo in lake.search(query, n)]


def get_message(lake, query):
    return lake.search_engine.search(query, 10, load_settings(), may_download=False).message


@pytest.fixture(autouse=True)
def forbid_download(monkeypatch):
    """Make the text encoder absent, whatever the cache holds, and fail a test that would download it."""
    load_text_encoder = clip.load_text_encoder
    visual_query.load_cached_encoder.cache_clear()
    monkeypatch.setattr(clip, "is_text_encoder_available", lambda settings: False)
    monkeypatch.setattr(
        clip, "load_text_encoder", lambda settings: load_text_encoder(settings) if settings.model else pytest.fail()
    )


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    tags = {"castle-0": ["dog"], "dog-0": ["dog"], "dog-1": ["dog"]}
    visual_topics = {"beach": ["beach-0", "beach-1", "castle-1"], "group 1": ["castle-2"]}
    return write_lake(tmp_path_factory.mktemp("visual"), tags=tags, visual_topics=visual_topics)


@pytest.mark.parametrize("query", ["zebra", "Zebras", "zebrra", "a photo of a zebra", "zebra in the snow"])
def test_vocabulary_words_find_untagged_photos(lake, query):
    assert get_subjects(search_ids(lake, query)) == ["zebra"] * 10


@pytest.mark.parametrize("query", ["pizza", "xqzvk wrtpl"])
def test_absent_subject_and_gibberish_match_nothing(lake, query):
    assert (lake.search(query), get_message(lake, query)) == ([], f"No photo matches {query!r}.")


def test_results_past_the_subject_are_marked_uncertain(lake):
    matches = [photo["match"] for photo in lake.search("zebra", 40)]
    assert matches[:10] == ["visual"] * 10
    assert set(matches[10:]) <= {"uncertain"}


def test_tagged_photos_are_ordered_by_appearance_and_precede_untagged_ones(lake):
    photo_ids = search_ids(lake, "dog", 5)
    assert (set(photo_ids[:2]), photo_ids[2]) == ({"dog-0", "dog-1"}, "castle-0")
    assert get_subjects(photo_ids[3:]) == ["dog", "dog"]


def test_visual_topic_yields_to_better_matches_outside_it(lake):
    assert get_subjects(search_ids(lake, "beach")) == ["beach"] * 10


def test_visual_topic_without_vocabulary_name_returns_its_members(lake):
    assert search_ids(lake, "group 1") == ["castle-2"]


def test_search_without_permission_to_download_names_the_missing_encoder(lake):
    assert "--download-text-encoder" in get_message(lake, "a zebra contemplating infinity")


def test_wrong_encoder_directory_is_reported(lake, tmp_path):
    with pytest.raises(UsageError, match=r"text\.model"):
        lake.search("a zebra contemplating infinity", settings=load_settings(None, {"text.model": str(tmp_path)}))


@pytest.mark.parametrize(("space", "cause"), [("classic", "classic"), ("own-384", "`embedding`"), (None, "no images")])
def test_lake_without_text_space_names_the_cause(tmp_path, space, cause):
    assert cause in get_message(open_lake(write_small_lake(tmp_path, {"pets": ["a"]}, space=space)), "zebra")


def test_loaded_index_omits_photo_withdrawn_later(tmp_path):
    lake = write_lake(tmp_path)
    first_id = search_ids(lake, "zebra")[0]
    WithdrawalLog(LakeDirectory(lake.uri)).record(lake.build, {first_id: "private"})
    photo_ids = search_ids(lake, "zebra", 9)
    assert (first_id in photo_ids, get_subjects(photo_ids)) == (False, ["zebra"] * 9)


def test_approximate_scorer_retrieves_the_best_photos_of_the_exact_one(tmp_path):
    vocabulary = load_vocabulary()
    words = [entry.key for entry in vocabulary.entries[::7]]
    lake = write_lake(tmp_path, [f"{word}-{index}" for word in dict.fromkeys(words) for index in range(4)])
    indexes = BuildIndexes(lake, lake.build.space, lake.build.settings)
    scorers = [scorer(indexes.features, indexes.text_space) for scorer in (ExactScorer, ApproximateScorer)]
    for direction in indexes.text_space.calibrate_texts(vocabulary.vectors[:210:21]):
        exact_order, approximate_order = (np.argsort(-scorer.compute_scores(direction)) for scorer in scorers)
        assert set(exact_order[:4]) <= set(approximate_order[:40])
