from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from photogist.numerics.vectors import scale_to_unit_range
from photogist.scoring.ontology import Concept
from photogist.selection.strategies import STRATEGIES
from tests.synthetic import add_tags, get_class_names, make_photos, run_selection, select_photo_ids


@pytest.fixture(params=STRATEGIES)
def strategy_overrides(request):
    return {"selection.strategy": request.param}


@pytest.fixture(scope="module")
def sampling_picks():
    return run_selection(make_photos(240, 120, 40), 30, {"selection.strategy": "sampling"}).picks


def count_classes(photo_ids):
    return Counter(get_class_names(photo_ids))


@given(
    st.lists(st.integers(1, 12), min_size=1, max_size=4),
    st.integers(1, 30),
    st.sampled_from(sorted(STRATEGIES)),
    st.sampled_from([16, 2048]),
)
def test_selection_satisfies_output_invariants(class_sizes, budget, strategy, shortlist_size):
    photos = make_photos(*class_sizes)
    selection = run_selection(photos, budget, {"selection.strategy": strategy, "selection.shortlist": shortlist_size})
    picks = selection.picks
    assert [pick.rank for pick in picks] == list(range(1, min(budget, len(photos)) + 1))
    assert len({pick.photo_id for pick in picks}) == len(picks)
    assert sum(pick.stands_for for pick in picks) == len(photos)
    assert np.all(np.diff(np.bincount(selection.cluster_ids)) <= 0)
    for pick in picks:
        assert pick.stands_for >= 1 and np.isfinite(pick.score) and np.hypot(pick.x, pick.y) < 1
        assert all(0 <= value <= 1 for value in (pick.representativeness, pick.attractiveness, pick.semantic_score))


def test_smaller_budget_selects_prefix_of_larger_budget(strategy_overrides):
    photos = make_photos(30, 20, 10)
    assert select_photo_ids(photos, 25, strategy_overrides)[:7] == select_photo_ids(photos, 7, strategy_overrides)


def test_sampling_apportions_picks_by_class_size(sampling_picks):
    class_counts = count_classes(pick.photo_id for pick in sampling_picks if pick.rank % 10)
    assert [class_counts[class_name] for class_name in "abc"] == pytest.approx([16.2, 8.1, 2.7], abs=2.5)


def test_sampling_selects_outlier_every_tenth_pick(sampling_picks):
    min_representativeness = min(pick.representativeness for pick in sampling_picks if pick.rank % 10)
    assert max(pick.representativeness for pick in sampling_picks[9::10]) < min_representativeness
    assert all("unusual" in pick.reason for pick in sampling_picks[9::10])


def test_multi_criteria_matches_published_formula():
    photos = replace(make_photos(30, 20), signal=np.arange(50.0))
    selection = run_selection(photos, 2, {"selection.strategy": "multi_criteria"}, threshold=25.0)
    concepts = selection.analysis.shortlist.concepts
    semantic_scores = scale_to_unit_range(concepts.semantic_scores)
    attractiveness = scale_to_unit_range(selection.analysis.shortlist.attractiveness)
    top_index = (0.53 * 0.8 * semantic_scores + 0.47 * attractiveness).argmax()
    cosines = concepts.vectors @ concepts.vectors[top_index]
    scores = 0.53 * (0.8 * semantic_scores - 0.2 * cosines) + 0.47 * attractiveness
    scores[top_index] = -1
    assert [pick.photo_id for pick in selection.picks] == photos.photo_ids[[top_index, scores.argmax()]].tolist()


@pytest.mark.parametrize("shortlist_size", [2048, 400])
def test_combined_selects_each_class_of_large_collection_once(shortlist_size):
    photo_ids = select_photo_ids(make_photos(500, 200, 100, 60, 60), 5, {"selection.shortlist": shortlist_size})
    assert count_classes(photo_ids) == Counter("abcde")


def test_combined_selects_each_subject_of_small_varied_collection():
    photos = make_photos(*[4] * 20)
    faves = 50.0 * np.isin(get_class_names(photos.photo_ids), list("abc"))
    assert len(count_classes(select_photo_ids(replace(photos, signal=faves), 20, threshold=7.5))) >= 19


def test_combined_selects_highlights_of_small_trip():
    photos = make_photos(*[4] * 20)
    faves = 50.0 * np.isin(get_class_names(photos.photo_ids), list("abc"))
    photos = replace(photos, signal=faves, capture_times=60.0 * np.arange(1, 81))
    assert count_classes(select_photo_ids(photos, 6, threshold=7.5)).keys() == set("abc")


@pytest.mark.parametrize("class_size", [30, 1000])
def test_combined_prefers_photos_with_faves(class_size):
    photos = make_photos(class_size, class_size)
    is_bright = photos.handcrafted["traits"][:, 0] > 0.45
    for is_positive in (is_bright, ~is_bright):
        photo_ids = select_photo_ids(replace(photos, signal=20.0 * is_positive), 6, threshold=10.0, signal="faves")
        assert np.isin(photo_ids, photos.photo_ids[is_positive]).all()


def test_combined_selects_unrated_photo_by_predicted_attractiveness():
    photos = make_photos(200)
    faves = np.rint(50 * photos.handcrafted["traits"][:, 0].astype(float))
    faves[0] = np.nan
    photos.handcrafted["traits"][0, 0] = 0.9
    assert photos.photo_ids[0] in select_photo_ids(replace(photos, signal=faves), 5, threshold=17.0)


@pytest.mark.parametrize("class_size", [10, 200])
@pytest.mark.parametrize(("names", "expected_classes"), [(["tower", "bridge"], "ab"), (["cake", "soup"], "cd")])
def test_combined_prefers_concepts_of_curated_ontology(class_size, names, expected_classes):
    photos = add_tags(make_photos(*[class_size] * 4), a="tower", b="bridge", c="cake", d="soup")
    ontology = Concept("", children=tuple(Concept(name, frozenset([name])) for name in names), curated=True)
    picks = run_selection(photos, 2, ontology=ontology).picks
    assert count_classes(pick.photo_id for pick in picks) == Counter(expected_classes)
    assert any(f"Subject: {names[0]}." in pick.reason for pick in picks)


@pytest.mark.parametrize("shortlist_size", [2048, 40])
def test_owner_quota_applies_until_other_owners_are_exhausted(strategy_overrides, shortlist_size):
    photos, minority_ids = make_photos(504), ["a0", "a1", "a2", "a3"]
    is_majority = ~np.isin(photos.photo_ids, minority_ids)
    photos = replace(photos, owners=np.where(is_majority, 1000, photos.owners), signal=50.0 * is_majority)
    overrides = strategy_overrides | {"selection.shortlist": shortlist_size}
    photo_ids = select_photo_ids(photos, 12, overrides, threshold=49.0)
    assert set(minority_ids) < set(photo_ids[:5])
    assert len(photo_ids) == 12


def test_owner_quota_has_no_effect_with_single_owner(strategy_overrides):
    photos = make_photos(20, 20)
    actual = select_photo_ids(replace(photos, owners=np.zeros(40, int)), 15, strategy_overrides)
    assert actual == select_photo_ids(photos, 15, strategy_overrides)


def test_pinned_photos_come_first_in_configured_order(strategy_overrides):
    overrides = strategy_overrides | {"selection.pin": ["b7", "unknown", "a3"], "selection.shortlist": 16}
    picks = run_selection(make_photos(300, 300), 8, overrides).picks
    assert [(pick.photo_id, pick.reason[:6]) for pick in picks[:2]] == [("b7", "Pinned"), ("a3", "Pinned")]


def test_banned_photos_are_excluded_from_candidates(strategy_overrides):
    photos = make_photos(300, 300)
    banned_ids = select_photo_ids(photos, 3, strategy_overrides)
    overrides = {"selection.ban": banned_ids, "selection.pin": ["b7"], "selection.shortlist": 16}
    selection = run_selection(photos, 8, strategy_overrides | overrides)
    assert not set(banned_ids) & set(selection.analysis.photos.photo_ids)


def test_selection_is_none_when_all_photos_are_banned():
    assert run_selection(make_photos(1), 5, {"selection.ban": ["a0"]}) is None


def test_outliers_are_excluded_from_tag_topic(strategy_overrides):
    photo_ids = select_photo_ids(make_photos(60, 2, 1), 200, strategy_overrides, is_tag_topic=True)
    assert count_classes(photo_ids).keys() == {"a"}


def test_outliers_are_ranked_last_in_album(strategy_overrides):
    assert sorted(select_photo_ids(make_photos(60, 2, 1), 200, strategy_overrides)[-3:]) == ["b0", "b1", "c0"]


def test_near_duplicate_relation_is_not_transitive():
    photos = make_photos(7, noise_scale=0.1)
    photos.handcrafted["color"] = photos.handcrafted["color"][0]
    for index in range(7):  # A slow pan: adjacent frames are near-duplicates, but the first and last are not.
        photos.handcrafted["layout"][index] = 128 + 100 * np.sin(np.arange(64) * np.pi / 8 + index * 0.3)
    selection = run_selection(photos, 7)
    assert selection.analysis.shortlist.duplicates.is_duplicate.diagonal(1).all()
    assert 3 <= len(selection.picks) <= 4
