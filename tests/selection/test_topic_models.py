from dataclasses import replace

import msgspec
import numpy as np
import pytest

from photogist.features.extractor import ExtractorVersion
from photogist.scoring.ontology import Concept
from photogist.scoring.prior import Prior
from photogist.scoring.resources import ScoringResources
from photogist.selection.topic_models import TopicModels
from tests.synthetic import add_tags, make_photos, run_selection

# `models.parameters` by `models.kind`, in the format of MODELS_VERSION 1.
STORED_PARAMETERS = {
    "attractiveness": '{"coefficients":[0.5],"intercept":1.5,"examples":2}',
    "clusters": '{"pictures":[11],"clusters":[0],"states":[12]}',
    "concepts": '{"tops":[{"name":"arch","coefficients":[0.5],"intercept":1.5,"children":[]}],'
    '"examples":3,"curated":true,"words":[[1.0]]}',
}


@pytest.fixture
def photos():
    photos = add_tags(make_photos(150, 90, 40, 20), a="arch", b="bridge", c="canal", d="dome")
    return replace(photos, signal=np.arange(300.0) % 7)


@pytest.fixture
def models(photos):
    return select_top_ten(photos).analysis.models


def select_top_ten(photos, previous_models=None, threshold=3.0, overrides=None):
    return run_selection(photos, 10, overrides, threshold=threshold, previous_models=previous_models)


def encode_models(models):
    return {kind: msgspec.json.encode(model).decode() for kind, model in models.get_models_by_kind().items()}


@pytest.mark.parametrize("kinds", [("attractiveness", "clusters", "concepts"), ("attractiveness", "clusters")])
def test_topic_models_round_trip_stored_json(kinds):
    parameters = {kind: STORED_PARAMETERS[kind] for kind in kinds}
    assert encode_models(TopicModels.decode(parameters)) == parameters


def test_hashed_training_inputs_have_stable_encoding():
    resources = ScoringResources(Prior("credit", ["hash"], {"classic": [0.5]}), Concept("arch", frozenset(["arch"])))
    assert msgspec.json.encode((ExtractorVersion("classic", "v2"), resources), order="deterministic") == (
        b'[{"space":"classic","name":"v2"},'
        b'{"prior":{"credit":"credit","fitted_on":["hash"],"coefficients":{"classic":[0.5]}},'
        b'"ontology":{"name":"arch","keys":["arch"],"children":[],"curated":false}}]'
    )


def test_decoded_models_reproduce_picks(photos):
    expected = select_top_ten(photos)
    actual = select_top_ten(photos, TopicModels.decode(encode_models(expected.analysis.models)))
    assert (actual.picks, actual.analysis.is_refitted) == (expected.picks, False)


def test_adding_one_percent_of_photos_preserves_nine_of_top_ten(demo_dataset):
    photos, overlap_counts = demo_dataset.photos, []
    for remainder in range(0, 100, 10):
        before = select_top_ten(photos[np.arange(len(photos)) % 100 != remainder], threshold=12.0)
        after = select_top_ten(photos, before.analysis.models, threshold=12.0)
        overlap_counts.append(len({pick.photo_id for pick in before.picks} & {pick.photo_id for pick in after.picks}))
    assert np.mean(overlap_counts) >= 9


def test_drift_accumulates_across_builds(photos):
    models, refit_sizes = select_top_ten(photos[:200]).analysis.models, []
    for photo_count in range(220, 301, 20):
        analysis = select_top_ten(photos[:photo_count], models).analysis
        models = analysis.models
        refit_sizes += [photo_count] * analysis.is_refitted
    assert refit_sizes == [260]


def test_signal_change_with_same_labels_reuses_models(photos, models):
    assert not select_top_ten(replace(photos, signal=photos.signal + 10), models, threshold=13.0).analysis.is_refitted


def test_signal_change_with_inverted_labels_refits_models(photos, models):
    assert select_top_ten(replace(photos, signal=6 - photos.signal), models).analysis.is_refitted


def test_zero_refit_share_always_refits(photos, models):
    assert select_top_ten(photos, models, overrides={"nightly.refit_share": 0}).analysis.is_refitted


def test_reused_models_drop_concept_of_removed_tag(photos, models):
    analysis = select_top_ten(photos[[tags != ["dome"] for tags in photos.tags]], models).analysis
    assert "dome" in models.concepts.leaf_names and not analysis.is_refitted
    assert analysis.models.concepts.leaf_names == {"arch", "bridge", "canal"}
