"""How well photos match a query, and their order of relevance."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from photogist.array_types import IntArray

# How well a photo matches by its tags and topics. A variant differs from the query in accents or is its plural.
NO_MATCH, TOPIC_MATCH, VARIANT_MATCH, EXACT_MATCH = map(np.int8, range(4))

type MatchLevels = NDArray[np.int8]  # One level per row of `PhotoIndex`.


@dataclass(frozen=True)
class Matches:
    """Photos in order of relevance. Those of one tier are about equally relevant, so selection may reorder them."""

    rows: IntArray
    tiers: IntArray  # Ascending.


def rank_by_level(levels: MatchLevels) -> Matches:
    """Return a tier per level. Each is shuffled reproducibly, so that any prefix of it is a fair sample."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(levels))
    tiers = EXACT_MATCH - levels[rows]
    order = np.argsort(tiers, kind="stable")
    return Matches(rows[order], tiers[order])


def concatenate_matches(first: Matches, second: Matches) -> Matches:
    """Return `first`, followed by the other photos of `second`."""
    is_new = np.isin(second.rows, first.rows, invert=True)
    later_tiers = second.tiers[is_new].astype(int) + int(first.tiers.max(initial=0)) + 1
    return Matches(np.concatenate([first.rows, second.rows[is_new]]), np.concatenate([first.tiers, later_tiers]))
