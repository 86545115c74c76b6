import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from photogist.selection.covers import CoverCandidate, assign_covers, rank_cover_candidates
from tests.synthetic import make_photos, run_selection

PHOTO_COUNT = 6


def make_candidates(*photo_indices):
    """Return candidates with orthogonal signatures."""
    return [CoverCandidate(str(index), np.eye(PHOTO_COUNT, dtype=np.int8)[index].tobytes()) for index in photo_indices]


def test_earlier_topic_chooses_first():
    assert assign_covers({"x": make_candidates(0, 1), "y": make_candidates(0, 2)}) == {"x": "0", "y": "2"}


def test_near_duplicate_of_another_cover_is_skipped():
    (original,) = make_candidates(0)
    candidates = [CoverCandidate("copy", original.signature), *make_candidates(1)]
    assert assign_covers({"x": [original], "y": candidates}) == {"x": "0", "y": "1"}


def test_chosen_cover_is_the_only_candidate_even_if_it_is_blank():
    photos = make_photos(20)
    photos.handcrafted["strongest_edge"][photos.match_ids(["a3"])] = 0
    analysis = run_selection(photos, 5, cover_id="a3", added_ids=("a3",)).analysis
    assert [candidate.photo_id for candidate in rank_cover_candidates(analysis)] == ["a3"]


@given(st.lists(st.lists(st.integers(0, PHOTO_COUNT - 1), unique=True, max_size=3), min_size=1, max_size=8))
def test_covers_are_a_maximum_matching(index_lists):
    covers = assign_covers({str(topic): make_candidates(*indices) for topic, indices in enumerate(index_lists)})
    graph = csr_array([[int(index in indices) for index in range(PHOTO_COUNT)] for indices in index_lists])
    assert len(set(covers.values())) == len(covers) == np.count_nonzero(maximum_bipartite_matching(graph) >= 0)
    assert all(int(photo_id) in index_lists[int(topic_id)] for topic_id, photo_id in covers.items())
