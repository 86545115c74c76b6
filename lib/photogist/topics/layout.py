"""Layout of the topic network in the hyperbolic plane.

Slots are evenly spaced over a hyperbolic disk whose area is proportional to the topic count, so no two topics overlap
and the density is about the same at every focus. A local search then swaps topics between slots, to shorten links and
to move interesting topics toward the center.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.cluster import hierarchy

from photogist.array_types import FloatArray, IntArray
from photogist.topics.cooccurrence import iter_row_blocks
from photogist.topics.links import Links

Points = NDArray[np.complex128]  # On the Poincaré disk.

AREA_PER_SLOT = 0.3
SLOTS_PER_TOPIC = 1.25  # Empty slots form gaps between groups of topics.
NEAREST_SLOT_COUNT = 12
ITERATION_COUNT = 200
GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def compute_hyperbolic_distance(source_points: Points, target_points: Points) -> FloatArray:
    scales = (1 - _compute_squared_norm(source_points)) * (1 - _compute_squared_norm(target_points))
    return np.arccosh(1 + 2 * _compute_squared_norm(source_points - target_points) / scales)


def _compute_squared_norm(points: Points) -> FloatArray:
    return points.real**2 + points.imag**2


def compute_layout(links: Links, interestingness: FloatArray, seed: int) -> Points:
    """Return one position on the Poincaré disk for each entry of `interestingness`."""
    topic_count = len(interestingness)
    slots = _generate_spiral_slots(int(topic_count * SLOTS_PER_TOPIC))
    if topic_count < 3:
        return slots[np.argsort(np.argsort(-interestingness, kind="stable"))]
    weights = sparse.coo_array((links.association**2, tuple(links.endpoints)), shape=(topic_count, topic_count))
    weights = (weights + weights.T).tocsr()
    # Each topic has a virtual link to the center, whose weight increases with its interestingness.
    center_weights = weights.sum(axis=1) * 0.5 * (interestingness / interestingness.max()) ** 2 + 0.01
    topic_to_slot = _initialize_slots(slots, _compute_angular_ranks(weights), interestingness)
    return slots[_optimize_by_swaps(topic_to_slot, slots, weights, center_weights, np.random.default_rng(seed))]


def _generate_spiral_slots(slot_count: int) -> Points:
    """Return `slot_count` points of equal hyperbolic area on a golden-angle spiral, from the center outward."""
    radii = np.arccosh(1 + (np.arange(slot_count) + 0.5) * AREA_PER_SLOT / (2 * np.pi))
    return np.tanh(radii / 2) * np.exp(1j * GOLDEN_ANGLE * np.arange(slot_count))


def _compute_angular_ranks(weights: sparse.csr_array) -> IntArray:
    """Return each topic's leaf rank in an average-linkage tree of `weights`, so that linked topics share a sector."""
    scaling = sparse.diags_array((weights.sum(axis=1) + 1e-9) ** -0.5)
    affinity = scaling @ weights @ scaling
    affinity = (affinity + affinity @ affinity).toarray()
    return np.argsort(hierarchy.leaves_list(hierarchy.average(2 - affinity[np.triu_indices(len(affinity), 1)])))


def _initialize_slots(slots: Points, angular_ranks: IntArray, interestingness: FloatArray) -> IntArray:
    """Return a slot index per topic. Fill rings of doubling size by `interestingness`, each by `angular_ranks`."""
    ranked_indices = np.argsort(-interestingness, kind="stable")
    topic_to_slot = np.empty(len(ranked_indices), int)
    for ring_indices in np.split(np.arange(len(ranked_indices)), 8 * 2 ** np.arange(12)):
        topic_indices = ranked_indices[ring_indices]
        slot_indices = ring_indices[np.argsort(np.angle(slots[ring_indices]))]
        topic_to_slot[topic_indices[np.argsort(angular_ranks[topic_indices])]] = slot_indices
    return topic_to_slot


def _optimize_by_swaps(
    topic_to_slot: IntArray,
    slots: Points,
    weights: sparse.csr_array,
    center_weights: FloatArray,
    rng: np.random.Generator,
) -> IntArray:
    """Reduce the weighted link length by local search. Update `topic_to_slot` in place and return it.

    In each iteration, every topic proposes a slot near itself or near a linked topic. Swaps that reduce the cost are
    applied in descending order of gain, with at most one per slot.
    """
    topic_count = len(topic_to_slot)
    distances = np.empty((len(slots), len(slots)), np.float32)
    nearest_slot_indices = np.empty((len(slots), min(len(slots), NEAREST_SLOT_COUNT)), int)
    for block in iter_row_blocks(len(slots)):
        distances[block] = compute_hyperbolic_distance(slots[block, None], slots)
        nearest_slot_indices[block] = np.argsort(distances[block], kind="stable")[:, :NEAREST_SLOT_COUNT]
    radii, degrees = compute_hyperbolic_distance(slots, slots * 0), np.diff(weights.indptr)
    all_indices = np.arange(topic_count)

    def compute_gain(topic_indices: IntArray, slot_indices: IntArray, partner_indices: IntArray) -> FloatArray:
        """Return the cost reduction from moving `topic_indices` to `slot_indices`, in a swap with `partner_indices`."""
        edges, current_indices = weights[topic_indices].tocoo(), topic_to_slot[topic_indices]
        end_indices = topic_to_slot[edges.col]
        savings = distances[current_indices[edges.row], end_indices] - distances[slot_indices[edges.row], end_indices]
        savings *= edges.col != partner_indices[edges.row]  # A swap does not change the link between its two topics.
        link_gains = np.bincount(edges.row, edges.data * savings, len(topic_indices))
        return link_gains + center_weights[topic_indices] * (radii[current_indices] - radii[slot_indices])

    for _ in range(ITERATION_COUNT):
        slot_to_topic = np.full(len(slots), -1)
        slot_to_topic[topic_to_slot] = all_indices
        anchor_indices = all_indices.copy()
        link_mask = (degrees > 0) & (rng.random(topic_count) < 0.5)
        anchor_indices[link_mask] = weights.indices[weights.indptr[:-1][link_mask] + rng.integers(degrees[link_mask])]
        neighbor_ranks = rng.integers(nearest_slot_indices.shape[1], size=topic_count)
        target_slot_indices = nearest_slot_indices[topic_to_slot[anchor_indices], neighbor_ranks]
        partner_indices = slot_to_topic[target_slot_indices]  # -1 for an empty slot.
        gains = compute_gain(all_indices, target_slot_indices, partner_indices)
        swap_indices = np.flatnonzero(partner_indices >= 0)
        gains[swap_indices] += compute_gain(partner_indices[swap_indices], topic_to_slot[swap_indices], swap_indices)
        locked_slot_indices: set[int] = set()
        for topic_index in np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 0)]:
            source_index, target_index = topic_to_slot[topic_index], target_slot_indices[topic_index]
            if source_index not in locked_slot_indices and target_index not in locked_slot_indices:
                locked_slot_indices.update((source_index, target_index))
                topic_to_slot[topic_index] = target_index
                if partner_indices[topic_index] >= 0:
                    topic_to_slot[partner_indices[topic_index]] = source_index
    return topic_to_slot
