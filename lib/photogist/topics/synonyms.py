"""Synonym detection. A pair of terms needs both similar LSA vectors and lexical evidence.

LSA alone cannot distinguish synonyms from related terms: `maui` and `hawaii` have the same contexts.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from photogist.tags import wordnet
from photogist.tags.senses import compute_sense_priors
from photogist.tags.string_similarity import is_abbreviation, is_accent_or_plural_variant, is_spelling_variant
from photogist.topics.cooccurrence import find_top_k_indices
from photogist.topics.disambiguation import TermSemantics
from photogist.topics.vocabulary import Vocabulary

# The minimum cosine similarity of two LSA vectors, by type of lexical evidence.
MIN_COSINES = {
    "unambiguous sense": 0.3,
    "abbreviation": 0.6,
    "sense": 0.7,
    "spelling": 0.75,
    "translation": 0.85,
    "full name": 0.93,
}
MAX_CANDIDATE_COUNT = 30
MIN_TRANSLATION_VOTE_COUNT = 5
MIN_TRANSLATION_OVERLAP = 1 / 3  # The fraction of the rarer word's voters who use both words on one photo.
MAX_TRANSLATION_VOTE_RATIO = 3
# A corpus is bilingual if it has this many translations, and they involve this fraction of its frequent terms.
MIN_BILINGUAL_PAIR_COUNT, MIN_BILINGUAL_TERM_FRACTION = 10, 0.08
MIN_RELIABLE_VOTE_COUNT = 10  # A term with fewer votes has too few contexts for a reliable cosine.

TermPair = tuple[int, int]  # Term indices.


def find_synonyms(vocabulary: Vocabulary, semantics: TermSemantics) -> list[TermPair]:
    return [*_find_synonyms_by_sense(vocabulary, semantics), *_find_synonyms_by_spelling(vocabulary, semantics)]


def get_direct_sense_id(term_index: int, vocabulary: Vocabulary, semantics: TermSemantics) -> int | None:
    """Return the sense id of `term_index`, or None if it has no sense or inherits one from its head noun."""
    return semantics.sense_ids[term_index] if compute_sense_priors(vocabulary.keys[term_index]) else None


def _find_synonyms_by_sense(vocabulary: Vocabulary, semantics: TermSemantics) -> Iterator[TermPair]:
    """Pair each term with at most one more frequent term of the same sense.

    The limit prevents a rare term, such as `alcesalces`, from merging `moose` and `elk` transitively.
    """
    terms_by_sense: dict[int, list[int]] = defaultdict(list)
    for term_index in range(len(vocabulary.keys)):
        if (sense_id := get_direct_sense_id(term_index, vocabulary, semantics)) is None:
            continue
        cosines = {
            index: semantics.vectors[term_index] @ semantics.vectors[index] for index in terms_by_sense[sense_id]
        }
        matching_indices = [
            index for index in cosines if cosines[index] >= _get_min_cosine(term_index, index, sense_id, vocabulary)
        ]
        if matching_indices:
            yield term_index, max(matching_indices, key=cosines.__getitem__)
        terms_by_sense[sense_id].append(term_index)


def _get_min_cosine(rare_index: int, frequent_index: int, sense_id: int, vocabulary: Vocabulary) -> float:
    """Return the cosine required to merge two terms that share `sense_id`. It is lower if the sense is unambiguous."""
    keys = vocabulary.keys[rare_index], vocabulary.keys[frequent_index]
    priors_per_key = [compute_sense_priors(key) for key in keys]
    is_top_sense = all(next(iter(priors)) == sense_id for priors in priors_per_key)
    if is_top_sense and wordnet.get_sense(sense_id).is_proper_noun:
        return -1
    is_rare = vocabulary.vote_counts[rare_index] < MIN_RELIABLE_VOTE_COUNT
    is_unambiguous = is_top_sense and max(priors[sense_id] for priors in priors_per_key) > 0.9
    is_plural = keys[0] == wordnet.find_singular(keys[1]) or keys[1] == wordnet.find_singular(keys[0])
    return MIN_COSINES["unambiguous sense" if (is_rare and is_unambiguous) or is_plural else "sense"]


def _find_synonyms_by_spelling(vocabulary: Vocabulary, semantics: TermSemantics) -> Iterator[TermPair]:
    """Pair each key with at most one longer key: the most similar one with spelling evidence.

    The limit prevents an abbreviation, such as `np`, from merging two names transitively.
    """
    key_lengths = np.array([len(key) for key in vocabulary.keys])
    initials = np.array([key[0] for key in vocabulary.keys])
    for initial in np.unique(initials):
        term_indices = np.flatnonzero(initials == initial)
        vectors, lengths = semantics.vectors[term_indices], key_lengths[term_indices]
        for short_index in term_indices.tolist():
            cosines, short_length = vectors @ semantics.vectors[short_index], key_lengths[short_index]
            is_longer = (lengths > short_length) | ((lengths == short_length) & (term_indices < short_index))
            is_candidate = is_longer & (cosines >= MIN_COSINES["abbreviation"])
            for candidate_index in find_top_k_indices(cosines * is_candidate, MAX_CANDIDATE_COUNT):
                long_index = int(term_indices[candidate_index])
                evidence = _classify_spelling_evidence(short_index, long_index, vocabulary, semantics)
                if evidence and cosines[candidate_index] >= MIN_COSINES[evidence]:
                    yield short_index, long_index
                    break


def _classify_spelling_evidence(
    short_index: int, long_index: int, vocabulary: Vocabulary, semantics: TermSemantics
) -> str | None:
    """Return the key of `MIN_COSINES` that describes how the two terms' spellings are related, or None."""
    short_key, long_key = vocabulary.keys[short_index], vocabulary.keys[long_index]
    sense_id, long_sense_id = (get_direct_sense_id(index, vocabulary, semantics) for index in (short_index, long_index))
    if long_key == short_key + "s" and sense_id is not None and long_sense_id is not None:
        return None  # Already compared by sense: `cascade` is not the `cascades` mountain range.
    # Two unknown words of similar frequency, like `henryvii` and `henryviii`, are more likely distinct than a typo.
    min_count, max_count = sorted(vocabulary.vote_counts[[short_index, long_index]])
    is_typo_plausible = max_count >= 3 * min_count or wordnet.get_word(short_key) or wordnet.get_word(long_key)
    if is_accent_or_plural_variant(short_key, long_key) or (
        is_typo_plausible and is_spelling_variant(short_key, long_key)
    ):
        return "spelling"
    if sense_id is None and is_abbreviation(short_key, semantics.segmenter.split_key(long_key)):
        return "abbreviation"
    is_name = (
        not wordnet.get_word(short_key) if sense_id is None else wordnet.get_sense(sense_id).category == "location"
    )
    is_frequent = vocabulary.vote_counts[long_index] >= vocabulary.vote_counts[short_index] / 4
    if is_name and is_frequent and long_key.startswith(short_key):
        return "full name" if _is_full_name_suffix(long_key.removeprefix(short_key), short_index, semantics) else None
    return None


def _is_full_name_suffix(suffix: str, name_index: int, semantics: TermSemantics) -> bool:
    """Return whether appending `suffix` to term `name_index` denotes the same location.

    This holds for a multiword designation (`mesaverde` + `nationalpark`), and for a natural object after a name
    without a sense (`anacapa` + `island`). A `zoo`, or the `trail` of a name ending in `bridge`, is only nearby.
    """
    sense_id = next(iter(compute_sense_priors(suffix)), None)
    if sense_id is None or (sense := wordnet.get_sense(sense_id)).is_proper_noun:
        return False
    is_designation = len(semantics.segmenter.split_key(suffix)) > 1
    return is_designation or (sense.category == "object" and semantics.sense_ids[name_index] is None)


def select_translations(vocabulary: Vocabulary, semantics: TermSemantics, is_bilingual: bool | None) -> list[TermPair]:
    """Return the pairs of `find_translations` to merge. `is_bilingual` is `topics.translations`; None detects it.

    A few such pairs are names and what is found there. Many of them are the work of people who tag in two languages.
    """
    pairs = [] if is_bilingual is False else list(find_translations(vocabulary, semantics))
    if is_bilingual:
        return pairs
    conclusive_pairs = []
    for pair in pairs:
        min_count, max_count = sorted(vocabulary.vote_counts[list(pair)])
        is_overlapping = vocabulary.pair_counts[pair] >= MIN_TRANSLATION_OVERLAP * min_count
        if is_overlapping and max_count <= MAX_TRANSLATION_VOTE_RATIO * min_count:
            conclusive_pairs.append(pair)
    frequent_count = np.count_nonzero(vocabulary.vote_counts >= MIN_TRANSLATION_VOTE_COUNT)
    min_pair_count = max(MIN_BILINGUAL_PAIR_COUNT, MIN_BILINGUAL_TERM_FRACTION * frequent_count / 2)
    return conclusive_pairs if len(conclusive_pairs) >= min_pair_count else []


def find_translations(vocabulary: Vocabulary, semantics: TermSemantics) -> Iterator[TermPair]:
    """Yield pairs of a word outside WordNet and a common noun that are mutual nearest neighbors by LSA cosine.

    There is no lexical evidence, so a location name can be mistaken for a translation of an object found there.
    """
    # Terms are sorted by vote count, so the mask selects a prefix and indices stay valid.
    vectors = semantics.vectors[vocabulary.vote_counts >= MIN_TRANSLATION_VOTE_COUNT]
    nearest_indices = [
        find_top_k_indices(vectors @ vector * (np.arange(len(vectors)) != term_index), 1)
        for term_index, vector in enumerate(vectors)
    ]
    pairs = ((term_index, int(index)) for term_index, indices in enumerate(nearest_indices) for index in indices)
    for term_index, noun_index in pairs:
        key, sense_id = vocabulary.keys[term_index], get_direct_sense_id(noun_index, vocabulary, semantics)
        is_unknown = not wordnet.get_word(key) and semantics.sense_ids[term_index] is None
        is_foreign = is_unknown and len(semantics.segmenter.split_key(key)) == 1
        is_mutual = term_index in nearest_indices[noun_index]
        is_similar = vectors[term_index] @ vectors[noun_index] >= MIN_COSINES["translation"]
        is_common_noun = sense_id is not None and not wordnet.get_sense(sense_id).is_proper_noun
        if is_foreign and is_mutual and is_similar and is_common_noun:
            yield term_index, noun_index
