from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from photogist import UsageError, load_settings
from photogist.features.encoding import TRAITS
from photogist.scoring.attractiveness import compute_appeal, fit_attractiveness
from photogist.scoring.engagement import choose_signal, count_award_tags
from photogist.scoring.prior import fit_prior, load_prior
from tests.synthetic import ZERO_MODEL, make_photos


def get_brightness(photos):
    return photos.handcrafted["traits"][:, TRAITS.index("brightness")].astype(float)


@pytest.fixture
def training_albums():
    return [make_photos(80, seed=seed) for seed in range(2)]


@pytest.fixture
def held_out_album():
    return replace(make_photos(80, seed=2), photo_ids=np.array([f"new{index}" for index in range(80)], object))


@pytest.fixture
def brightness_prior(training_albums):
    return fit_prior([(album, np.rint(20 * get_brightness(album)).astype(int)) for album in training_albums])


def test_topic_model_outperforms_corpus_model_on_opposite_preferences(demo_dataset):
    photos, rng = demo_dataset.photos, np.random.default_rng(0)
    is_bright_topic, is_training = rng.random(len(photos)) < 0.5, rng.random(len(photos)) < 0.6
    is_positive = (get_brightness(photos) > np.median(get_brightness(photos))) == is_bright_topic
    photos = replace(photos, signal=10.0 * is_positive)
    corpus_model = fit_attractiveness(photos[is_training], 5, load_prior(None).get_model(photos), 500)
    for topic_mask in (is_bright_topic, ~is_bright_topic):
        topic_model = fit_attractiveness(photos[topic_mask & is_training], 5, corpus_model, 500)
        test_mask = topic_mask & ~is_training
        topic_auc, corpus_auc = (
            roc_auc_score(is_positive[test_mask], model.predict_scores(photos[test_mask]))
            for model in (topic_model, corpus_model)
        )
        assert topic_auc > max(corpus_auc, 0.85)


@pytest.mark.parametrize(("max_class_size", "expected_sign"), [(1, 1), (300, -1)])
def test_fit_attractiveness_inverts_parent_only_with_enough_examples(max_class_size, expected_sign):
    photos = make_photos(600)
    parent = fit_attractiveness(replace(photos, signal=get_brightness(photos)), 0.35, ZERO_MODEL, 500)
    model = fit_attractiveness(replace(photos, signal=-get_brightness(photos)), -0.35, parent, max_class_size)
    assert expected_sign * np.corrcoef(parent.predict_scores(photos), model.predict_scores(photos))[0, 1] > 0.8


@pytest.mark.parametrize("signal", [np.nan, 0.0])
def test_fit_attractiveness_returns_parent_when_class_is_empty(signal):
    assert fit_attractiveness(replace(make_photos(9), signal=np.full(9, signal)), 0, ZERO_MODEL, 500) is ZERO_MODEL


def test_fit_attractiveness_excludes_unknown_signal():
    photos = replace(make_photos(10), signal=np.array([9, 9, 0, 0, 0, *[np.nan] * 5]))
    assert fit_attractiveness(photos, 3.6, ZERO_MODEL, 500).example_count == 5


def test_compute_appeal_ranks_unknown_signal_above_zero_signal():
    high_appeal, *_, zero_appeal, unknown_appeal = compute_appeal(np.zeros(6), np.array([9, 9, 0, 0, 0, np.nan]))
    assert high_appeal > unknown_appeal > zero_appeal


def test_built_in_prior_has_coefficients_for_default_model(demo_dataset):
    assert demo_dataset.photos.space in load_prior(None).coefficients


def test_fit_prior_generalizes_to_held_out_album(brightness_prior, held_out_album):
    scores = brightness_prior.get_model(held_out_album).predict_scores(held_out_album)
    assert np.corrcoef(scores, get_brightness(held_out_album))[0, 1] > 0.7


def test_prior_identifies_training_albums(brightness_prior, training_albums, held_out_album):
    assert brightness_prior.is_trained_on(training_albums[0])
    assert not brightness_prior.is_trained_on(held_out_album)


@pytest.mark.parametrize(
    ("faves", "rating", "views", "expected"),
    [(50, 0, 900, "faves"), (2, 0, 900, "views"), (0, 7, 0, "rating"), (0, 0, 0, "awards")],
)
def test_choose_signal_returns_first_signal_with_enough_photos(faves, rating, views, expected):
    assert choose_signal({"faves": faves, "rating": rating, "views": views}, load_settings()) == expected


def test_choose_signal_rejects_absent_requested_signal():
    with pytest.raises(UsageError, match="'faves', but no photo has a positive value"):
        choose_signal({"faves": 0, "rating": 0, "views": 5}, load_settings(None, ["attractiveness.signal=faves"]))


@pytest.mark.parametrize(
    ("tags", "expected"), [(["cat", "abigfave", "topf25"], 2), (["cat"], 0), ([], None), (None, None)]
)
def test_count_award_tags_returns_count_or_none_if_untagged(tags, expected):
    assert count_award_tags([["abigfave"], tags], load_settings()) == [1, expected]
