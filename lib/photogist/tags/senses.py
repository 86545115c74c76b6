"""Word-sense disambiguation of one tag, from a prior over its WordNet senses and the tags that co-occur with it."""

import functools
from collections.abc import Iterable, Sequence

from photogist.tags import wordnet
from photogist.tags.normalization import compute_tag_key
from photogist.tags.word_segmentation import WordSegmenter

# WordNet orders senses by frequency in text. Tags usually name visible objects, so the prior favors concrete
# categories: `crane` is not the poet, and `tiger` is not a fierce person.
CONCRETE_CATEGORIES = frozenset({"animal", "plant", "object", "artifact", "food", "location"})
CATEGORY_WEIGHTS = dict.fromkeys([*CONCRETE_CATEGORIES, "phenomenon"], 1.0)
CATEGORY_WEIGHTS |= {"time": 0.6, "event": 0.5, "substance": 0.5, "body": 0.5}
DEFAULT_CATEGORY_WEIGHT = 0.2

BASELINE_SUPPORT = 0.25  # Added to the support of every sense. On the scale of one neighbor's γ.
MIN_ANCESTOR_COUNT = 6  # A shared sense with fewer is too generic to be evidence: `artifact` has 5, `animal` 7.

Neighbors = Sequence[tuple[str, float]]  # (tag key, weight) pairs.


@functools.lru_cache(maxsize=1 << 15)
def compute_sense_priors(key: str) -> dict[int, float]:
    """Return the prior probability of each sense of `key` and of its singular, by sense id, in descending order."""
    exact_priors, singular = _compute_exact_form_priors(key), wordnet.find_singular(key)
    weights = dict(exact_priors)
    if singular:
        # A plural with its own entry usually has that meaning if it is concrete (`falls`) or frequent (`woods`).
        is_frequent = (word := wordnet.get_word(key)) and sum(word.use_counts) >= 20
        singular_weight = 0.5 if is_frequent or any(map(is_concrete, exact_priors)) else 4.0
        for sense_id, prior in _compute_exact_form_priors(singular).items():
            if not wordnet.get_sense(sense_id).is_proper_noun:
                weights[sense_id] = weights.get(sense_id, 0) + singular_weight * prior
    total_weight = sum(weights.values())
    sense_ids = sorted(weights, key=lambda sense_id: -weights[sense_id])
    return {sense_id: weights[sense_id] / total_weight for sense_id in sense_ids}


def is_concrete(sense_id: int) -> bool:
    return wordnet.get_sense(sense_id).category in CONCRETE_CATEGORIES


def _compute_exact_form_priors(key: str) -> dict[int, float]:
    """Return the prior probability of each sense of `key`, excluding the senses of its singular."""
    word = wordnet.get_word(key)
    if not word:
        return {}
    # `old` and `red` have noun senses, but as tags they are adjectives. Allow only attributes, such as colors.
    is_adjective = word.adjective_use_count > 4 * (sum(word.use_counts) + len(word.sense_ids))
    weights = {}
    for rank, (sense_id, use_count) in enumerate(zip(word.sense_ids, word.use_counts, strict=True)):
        sense = wordnet.get_sense(sense_id)
        if is_adjective and sense.category != "attribute":
            continue
        weights[sense_id] = _get_category_weight(sense) * (1 + use_count) ** 0.5 / (1 + rank)
    return {sense_id: weight / sum(weights.values()) for sense_id, weight in weights.items()}


def _get_category_weight(sense: wordnet.Sense) -> float:
    if sense.is_proper_noun and sense.category != "location":
        return 0.03 if sense.category == "person" else 0.3
    if sense.category == "attribute" and "color" in sense.definition:
        return 3.0
    return CATEGORY_WEIGHTS.get(sense.category, DEFAULT_CATEGORY_WEIGHT)


def disambiguate_key(key: str, neighbors: Neighbors, segmenter: WordSegmenter) -> int | None:
    """Return the id of the best sense of `key`, or None. A compound that is not in WordNet uses its head noun."""
    priors = compute_sense_priors(key)
    if not priors and not wordnet.get_word(key) and (head_noun := segmenter.find_head_noun(key)):
        # The exact form takes precedence: `falls` in `cedarfalls` is never the season.
        for head_priors in (compute_sense_priors(head_noun), _compute_exact_form_priors(head_noun)):
            priors = {
                sense_id: prior
                for sense_id, prior in head_priors.items()
                if not wordnet.get_sense(sense_id).is_proper_noun
            } or priors
    if len(key) <= 2:  # Require evidence, because WordNet defines `bw` as biological warfare and `me` as Maine.
        priors = {
            sense_id: prior
            for sense_id, prior in priors.items()
            if is_concrete(sense_id) and compute_sense_support(sense_id, neighbors) > BASELINE_SUPPORT
        }
    return select_best_sense(priors, neighbors)


def select_best_sense(priors: dict[int, float], neighbors: Neighbors) -> int | None:
    """Return the sense id in `priors` that maximizes √prior · (`BASELINE_SUPPORT` + support from `neighbors`)."""
    if len(priors) < 2:
        return next(iter(priors), None)
    return max(
        priors,
        key=lambda sense_id: priors[sense_id] ** 0.5 * (BASELINE_SUPPORT + compute_sense_support(sense_id, neighbors)),
    )


def compute_sense_support(sense_id: int, neighbors: Neighbors) -> float:
    return sum(weight * _score_neighbor_support(key, sense_id) for key, weight in neighbors)


def _score_neighbor_support(neighbor_key: str, sense_id: int) -> float:
    """Return the evidence that `neighbor_key` gives for `sense_id`, in [0, 1].

    The score is 1 if the key occurs in the definition. Otherwise it is a weighted sum of the priors of the key's
    senses that are ancestors, descendants or siblings of `sense_id`.
    """
    if neighbor_key in _get_definition_words(sense_id):
        return 1.0
    category = wordnet.get_sense(sense_id).category
    ancestor_ids, close_ancestor_ids = _find_specific_ancestors(sense_id)
    score = 0.0
    for neighbor_sense_id, prior in compute_sense_priors(neighbor_key).items():
        if prior < 0.1:
            break
        neighbor_ancestor_ids, neighbor_close_ancestor_ids = _find_specific_ancestors(neighbor_sense_id)
        if neighbor_sense_id == sense_id or neighbor_sense_id in ancestor_ids or sense_id in neighbor_ancestor_ids:
            score += prior
        elif not close_ancestor_ids.isdisjoint(neighbor_close_ancestor_ids):
            score += prior / 2
        elif wordnet.get_sense(neighbor_sense_id).category == category in ("animal", "plant", "food"):
            score += prior / 4
    return score


@functools.cache
def _get_definition_words(sense_id: int) -> frozenset[str]:
    words = wordnet.get_sense(sense_id).definition.split()
    return frozenset(words).union(filter(None, map(wordnet.find_singular, words)))


@functools.cache
def _find_specific_ancestors(sense_id: int) -> tuple[frozenset[int], frozenset[int]]:
    """Return all ancestors of `sense_id`, and those within two edges. Both sets include the holonyms of the latter."""
    distances = wordnet.get_ancestor_distances(sense_id)
    close_ids = [ancestor_id for ancestor_id, distance in distances.items() if distance <= 2]
    holonym_ids = [holonym_id for close_id in close_ids for holonym_id in wordnet.get_sense(close_id).holonym_ids]
    return _drop_generic_senses([*distances, *holonym_ids]), _drop_generic_senses([*close_ids, *holonym_ids])


def _drop_generic_senses(sense_ids: Iterable[int]) -> frozenset[int]:
    return frozenset(
        sense_id for sense_id in sense_ids if len(wordnet.get_ancestor_distances(sense_id)) >= MIN_ANCESTOR_COUNT
    )


def get_hypernym_paths(tags: Sequence[str]) -> list[tuple[str, ...]]:
    """Return the path from `entity.n.01` to the most probable sense of each of `tags`, or () if it has no sense."""
    segmenter = WordSegmenter()
    sense_ids = (disambiguate_key(compute_tag_key(tag), (), segmenter) for tag in tags)
    return [() if sense_id is None else wordnet.get_hypernym_path(sense_id) for sense_id in sense_ids]
