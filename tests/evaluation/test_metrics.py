import numpy as np
import pytest

from photogist import UsageError
from photogist.evaluation.baselines import compute_visual_rank, select_by_greedy_kmeans
from photogist.evaluation.ground_truth import read_references, split_labels
from photogist.evaluation.metrics import (
    compute_concept_recall,
    compute_margin,
    compute_mu,
    compute_pool_weights,
    compute_redundancy,
)

# Node 1 is the hub, and node 3 is an outlier.
STAR_SIMILARITY = np.array([[1, 0.8, 0, 0], [0.8, 1, 0.8, 0.1], [0, 0.8, 1, 0], [0, 0.1, 0, 1]], np.float32)


def test_pool_weights_of_unordered_references_follow_pick_counts():
    assert compute_pool_weights([{0: 1, 1: 1}, {0: 1, 2: 1}, {0: 1, 1: 1}], 5).tolist() == [3, 2, 1, 0, 0]


def test_pool_weights_of_ordered_references_follow_summary_values():
    # An omitted photo has position 4, so the sums of positions are 1 + 2, 2 + 4, 4 + 1 and 4 + 4.
    assert compute_pool_weights([{0: 1, 1: 2}, {2: 1, 0: 2}], 4).tolist() == [3, 1, 2, 0]


def test_mu_is_the_weight_over_the_maximum_weight():
    weights = np.array([3, 2, 1, 0, 0])
    assert [compute_mu(pick_indices, weights, 2) for pick_indices in ([1, 0], [0, 2], [3, 4])] == [1, 0.8, 0]


def test_mu_normalizes_a_short_summary_by_the_requested_size():
    assert compute_mu([0], np.array([3, 2, 1, 0, 0]), 2) == 0.6


def test_redundancy_is_the_mean_cosine_to_the_nearest_other_pick():
    unit_vectors = np.array([[1, 0], [0.6, 0.8], [0, 1]])
    assert compute_redundancy([0, 1, 2], unit_vectors) == pytest.approx((0.6 + 0.8 + 0.8) / 3)


def test_redundancy_of_one_pick_is_none():
    assert compute_redundancy([0], np.eye(2)) is None


def test_concept_recall_counts_every_label_of_a_pick():
    assert compute_concept_recall([0, 1], [{"cat", "dog"}, {"cat"}, {"fish"}, {"bird"}]) == 0.5


def test_split_labels_splits_on_spaces_only_between_known_labels():
    labels = split_labels({"1": "cat", "2": "dog; Eiffel Tower", "3": "cat dog", "4": None})
    assert labels == {"1": {"cat"}, "2": {"dog", "Eiffel Tower"}, "3": {"cat", "dog"}, "4": set()}


def test_greedy_kmeans_selects_the_hub_then_the_outlier():
    assert select_by_greedy_kmeans(STAR_SIMILARITY, 2).tolist() == [1, 3]


def test_visual_rank_is_highest_at_the_hub():
    assert compute_visual_rank(STAR_SIMILARITY).argmax() == 1


@pytest.mark.parametrize(
    "text",
    [
        "summary,photo_id,position\nann,007,2\nann,8,1\n",
        "\ufeffPicks of 2026\r\n\r\nSummary;Photo ID;Rank\r\nann;007;2\r\n;;\r\nann; 8;1\r\n",
        "photo_id\tsummary\n8\tann\n007\tann\nunknown\tann\n",
    ],
)
def test_read_references_accepts_csv_dialects(tmp_path, text):
    (tmp_path / "picks.csv").write_text(text)
    assert read_references(tmp_path / "picks.csv", {"007": "a", "8": "a"}, True) == {"a": {"ann": {"007": 2, "8": 1}}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n", "needs a header"),
        ("summary,id\n1,9\n", "names no photo"),
        ("summary,id,rank\n1,8,x\n", "line 2"),
        ("summary,id\nann,8\n,8\n", "line 3: the summary is empty"),
    ],
)
def test_read_references_error_names_the_cause(tmp_path, text, message):
    (tmp_path / "picks.csv").write_text(text)
    with pytest.raises(UsageError, match=message):
        read_references(tmp_path / "picks.csv", {"8": "a"}, False)


def test_read_references_warns_of_unknown_photo_ids(tmp_path, caplog):
    (tmp_path / "picks.csv").write_text("summary,id\nann,8\nann,8.0\nbob,9\n")
    assert read_references(tmp_path / "picks.csv", {"8": "a"}, False) == {"a": {"ann": {"8": 1}}}
    assert "left out 2 pick(s) that name no photo of the source, such as '8.0'" in caplog.text


def test_compute_margin_matches_tabulated_student_interval():
    assert compute_margin([1, 2, 3]) == pytest.approx(4.303 / 3**0.5, abs=1e-3)
