"""The greedy loop and its constraints: pins first, no near-duplicate of a pick, and a quota per owner."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from photogist.array_types import BoolArray
from photogist.selection.shortlist import Shortlist
from photogist.selection.strategies import ScoreGenerator


def select_greedily(
    shortlist: Shortlist,
    score_generator: ScoreGenerator,
    pinned_indices: Sequence[int],
    tier_masks: Sequence[BoolArray],
    max_owner_fraction: float,
) -> Iterator[tuple[int, float]]:
    """Yield the shortlist index and marginal score of each pick. Exhaust each of `tier_masks` before the next."""
    owners = np.unique(shortlist.photos.owners, return_inverse=True)[1]
    pick_counts_by_owner = np.zeros(owners.max() + 1, int)
    is_available = np.ones(len(owners), bool)
    is_duplicate, remaining_tiers = shortlist.duplicates.is_duplicate, iter(tier_masks)
    offsets = np.full(len(owners), -np.inf, np.float32)  # 0 for the available rows of the current tier.
    scores = next(score_generator)
    for pick_count in range(len(owners)):
        if pick_count < len(pinned_indices):
            selected_index = pinned_indices[pick_count]
        else:
            while offsets[selected_index := int((scores + offsets).argmax())]:
                if (tier_mask := next(remaining_tiers, None)) is None:
                    return
                offsets[tier_mask & is_available] = 0
            quota = math.ceil(max_owner_fraction * (pick_count + 1))
            if pick_counts_by_owner[owners[selected_index]] >= quota:
                available_indices = (offsets == 0).nonzero()[0]
                owner_pick_counts = pick_counts_by_owner[owners[available_indices]]
                # Once every remaining owner has reached the quota, the second term makes selection round-robin.
                allowed_indices = available_indices[owner_pick_counts < max(quota, owner_pick_counts.min() + 1)]
                selected_index = int(allowed_indices[scores[allowed_indices].argmax()])
        yield selected_index, float(scores[selected_index])
        duplicate_indices = is_duplicate[selected_index].nonzero()
        is_available[duplicate_indices], offsets[duplicate_indices] = False, -np.inf
        pick_counts_by_owner[owners[selected_index]] += 1
        scores = score_generator.send(selected_index)
