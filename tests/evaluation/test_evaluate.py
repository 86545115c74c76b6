import csv
import json

import msgspec
import pytest
from click.testing import CliRunner
from PIL import Image
from scipy.stats import spearmanr

import photogist
from photogist.cli.main import main
from photogist.evaluation.datasets import load_evaluation_sets
from photogist.evaluation.methods import create_evaluation_context
from photogist.local.loader import load_dataset
from photogist.scoring.prior import fit_prior, load_prior

BASELINES = {"random", "most faved", "greedy k-means", "VisualRank", "attractiveness only", "semantics only"}


@pytest.fixture(scope="module")
def albums_source(demo_source, tmp_path_factory):
    """A table of two albums with 20 photos each. A photo's fave count equals its id."""
    path = tmp_path_factory.mktemp("albums") / "photos.csv"
    rows = list(csv.DictReader(demo_source.read_text().splitlines()))[::7][:40]
    lines = [
        f"{index},{demo_source.parent / row['path']},{'xy'[index % 2]},kind{index % 3},{index},{index / 7}"
        for index, row in enumerate(rows)
    ]
    path.write_text("\n".join(["id,path,album,kind,faves,stars_given", *lines]))
    return str(path)


@pytest.fixture(scope="module")
def references_path(tmp_path_factory):
    """Three references per album. Each has the album's top three photos by faves, then one that no other has."""
    path = tmp_path_factory.mktemp("references") / "picks.csv"
    lines = [
        f"{reference_index},{photo_id - album_index}"
        for album_index in (0, 1)
        for reference_index in range(3)
        for photo_id in (39, 37, 35, 1 + 2 * reference_index)
    ]
    path.write_text("\n".join(["summary,photo_id", *lines]))
    return str(path)


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("evaluation")


@pytest.fixture(scope="module")
def mean_scores(albums_source, references_path, output_directory):
    """The mean rows of `evaluate --json --out`, by method and size."""
    options = ["--references", references_path, "--labels", "kind", "--group", "album", "-n", "3", "-n", "4"]
    options += ["--ordered", "--json", "--out", str(output_directory)]
    rows = json.loads(CliRunner().invoke(main, ["evaluate", albums_source, *options], catch_exceptions=False).stdout)
    return {(row["method"], row["size"]): row for row in rows if row["collection"] == "mean"}


@pytest.fixture(scope="module")
def trained_prior_settings(albums_source, references_path, tmp_path_factory):
    """Settings whose prior was trained on the album `x`."""
    path = tmp_path_factory.mktemp("prior") / "prior.json"
    training_set, _ = load_evaluation_sets(albums_source, photogist.load_settings(), references_path, group="album")
    path.write_bytes(msgspec.json.encode(fit_prior([training_set.album])))
    return photogist.load_settings(None, {"attractiveness.prior": str(path)})


@pytest.fixture
def partial_images_source(demo_source, tmp_path):
    """A table of two albums, in which the photos with the highest fave counts have no image."""
    paths = sorted(demo_source.parent.glob("images/*.jpg"))
    lines = [f"1,{paths[0]},x,a,2", f"2,{paths[5]},x,a,4", "3,,x,a,30", "4,,x,a,", f"5,{paths[9]},y,a,6", "6,,y,a,58"]
    (tmp_path / "photos.csv").write_text("\n".join(["id,path,album,kind,faves", *lines]))
    return str(tmp_path / "photos.csv")


def get_evaluation_thresholds(source, group=None):
    evaluation_sets = load_evaluation_sets(source, photogist.load_settings(), labels="kind", group=group)
    return [create_evaluation_context(evaluation_set, load_prior(None)).threshold for evaluation_set in evaluation_sets]


def test_evaluate_scores_every_method_at_every_size(mean_scores):
    methods = {"combined", "sampling", "multi_criteria", "people", *BASELINES}
    assert mean_scores.keys() == {(method, size) for method in methods for size in (3, 4)}


def test_evaluate_matches_analytic_scores(mean_scores):
    assert (mean_scores["most faved", 3]["mu"], mean_scores["most faved", 3]["concept_recall"]) == (1, 1)
    assert mean_scores["people", 4]["mu"] == pytest.approx((4 + 3 + 2) / (4 + 3 + 2 + 1))
    assert mean_scores["random", 3]["mu"] == pytest.approx((4 + 3 + 2 + 1 + 1 + 1) / 20 * 3 / (4 + 3 + 2), abs=0.03)


def test_evaluate_writes_the_output_files(mean_scores, output_directory):
    assert Image.open(output_directory / "evaluation.png").width > 1000
    assert len((output_directory / "evaluation.csv").read_text().splitlines()) == 1 + 2 * len(mean_scores)


def test_evaluate_refits_the_prior_for_a_training_album(albums_source, references_path, trained_prior_settings):
    evaluation = photogist.evaluate(
        albums_source, references=references_path, group="album", settings=trained_prior_settings
    )
    assert evaluation.refitted == ["x"]


def test_evaluate_fails_if_no_prior_can_be_held_out(albums_source, references_path, trained_prior_settings):
    with pytest.raises(photogist.UsageError, match="cannot be scored on them"):
        photogist.evaluate(albums_source, references=references_path, settings=trained_prior_settings)


def test_size_defaults_to_the_class_count_without_references(albums_source, tmp_path):
    options = ["--labels", "kind", "--set", "features.set=classic", "--out", str(tmp_path)]
    result = CliRunner().invoke(main, ["evaluate", albums_source, *options], catch_exceptions=False)
    header, *rows = result.stdout.splitlines()
    assert header.split() == ["picks", "redundancy", "concept", "recall", "method"]
    assert [row.split()[0] for row in rows] == ["3"] * 9


def test_subset_scores_have_margins(albums_source):
    options = ["--labels", "kind", "--subset", "10", "--subset", "40", "--repeats", "3", "--json"]
    options += ["--set", "features.set=classic"]
    rows = json.loads(CliRunner().invoke(main, ["evaluate", albums_source, *options], catch_exceptions=False).stdout)
    margins = {row["subset_size"]: row["redundancy_margin"] for row in rows if row["method"] == "combined"}
    assert margins[10] > 0 and margins[40] == pytest.approx(0)


def test_ratings_are_correlated_with_attractiveness_and_hide_the_signal(albums_source):
    settings = photogist.load_settings(None, {"features.set": "classic"})
    scores = {
        score.method: score
        for score in photogist.evaluate(albums_source, ratings="stars_given", settings=settings).means
    }
    photos = load_dataset(albums_source, settings).photos
    expected = spearmanr(load_prior(None).get_model(photos).predict_scores(photos), photos.signal).statistic
    assert scores["attractiveness only"].rating_correlation == pytest.approx(expected)
    assert scores["random"].rating_quantile == pytest.approx(0.5, abs=0.02)
    assert "most faved" not in scores


def test_relevance_of_random_picks_equals_fraction_of_correctly_tagged_photos(albums_source):
    settings = photogist.load_settings(None, {"features.set": "classic"})
    evaluation = photogist.evaluate(albums_source, labels="kind", relevance=True, settings=settings)
    relevances = {score.collection: score.relevance for score in evaluation.scores if score.method == "random"}
    assert relevances == pytest.approx({"kind0": 14 / 19, "kind1": 13 / 17, "kind2": 13 / 17}, abs=0.02)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "no ground truth"),
        ({"ratings": "kind"}, "'kind' is 'kind0' for 0"),
        ({"ratings": "stars_given", "relevance": True}, "Pass it with --labels"),
        ({"labels": "kind", "repeats": 0}, "--repeats must be at least 1"),
    ],
)
def test_evaluate_rejects_invalid_arguments(albums_source, arguments, message):
    with pytest.raises(photogist.UsageError, match=message):
        photogist.evaluate(albums_source, **arguments)


def test_threshold_equals_that_of_summarize(partial_images_source):
    summarize_threshold = load_dataset(partial_images_source, photogist.load_settings()).threshold
    assert get_evaluation_thresholds(partial_images_source) == [summarize_threshold] == [(2 + 4 + 30 + 6 + 58) / 5]


def test_group_threshold_includes_rows_without_an_image(partial_images_source):
    assert get_evaluation_thresholds(partial_images_source, group="album") == [(2 + 4 + 30) / 3, (6 + 58) / 2]
