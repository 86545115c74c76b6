from types import SimpleNamespace

import numpy as np
import pytest

from photogist.topics.layout import compute_hyperbolic_distance, compute_layout
from photogist.topics.links import Links


@pytest.fixture(scope="module", params=[50, 1000])
def layout(request):
    """The layout of a random graph whose links are all within groups of 10 topics."""
    topic_count, rng = request.param, np.random.default_rng(0)
    group_ids = rng.permutation(topic_count) // 10
    is_linked = (group_ids[:, None] == group_ids) & (rng.random((topic_count, topic_count)) < 0.6)
    endpoints = np.array(np.nonzero(np.triu(is_linked, 1)))
    weights, interestingness = np.full(endpoints.shape[1], 0.5), rng.random(topic_count)
    positions = compute_layout(Links(endpoints, weights, weights, weights), interestingness, seed=0)
    distances = compute_hyperbolic_distance(positions[:, None], positions)
    return SimpleNamespace(
        endpoints=endpoints, interestingness=interestingness, positions=positions, distances=distances
    )


def test_compute_layout_shortens_links(layout):
    assert layout.distances[*layout.endpoints].mean() < 0.6 * layout.distances.mean()


def test_compute_layout_prevents_overlap(layout):
    assert layout.distances[np.triu_indices_from(layout.distances, 1)].min() > 0.3


def test_compute_layout_moves_interesting_topics_toward_center(layout):
    assert np.corrcoef(layout.interestingness, np.abs(layout.positions))[0, 1] < 0
