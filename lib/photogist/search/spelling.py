"""Correction of a query's words to tags, topic names or vocabulary words that are one edit away."""

from collections.abc import Sequence

import numpy as np

from photogist.array_types import BoolArray
from photogist.search.indexes import BuildIndexes
from photogist.search.keys import FUNCTION_WORDS, compute_search_key, list_inflections, list_near_spellings
from photogist.search.tag_matching import match_tags
from photogist.tags import wordnet
from photogist.tags.string_similarity import is_spelling_variant
from photogist.text.vocabulary import load_vocabulary


def is_dictionary_word(word: str) -> bool:
    key = compute_search_key(word)
    return bool(load_vocabulary().find_indices(key)) or any(map(wordnet.get_word, list_inflections(key)))


def correct_words(indexes: BuildIndexes, words: Sequence[str], is_visible: BoolArray) -> list[str]:
    """Return `words` with their misspellings corrected, either as one term (`san deigo`) or one at a time."""
    is_misspelled_term = len(words) > 1 and not all(map(is_dictionary_word, words))
    if is_misspelled_term and (term := _find_correction(indexes, "".join(words), is_visible)):
        return [term]
    return [_find_correction(indexes, word, is_visible) or word for word in words]


def _find_correction(indexes: BuildIndexes, word: str, is_visible: BoolArray) -> str | None:
    """Return the near spelling of `word` that matches the most photos, or else one from the vocabulary, or None.

    A dictionary word changes only to another spelling of itself: `harbour` to `harbor`, but not `horse` to `house`.
    """
    key = compute_search_key(word)
    if key in FUNCTION_WORDS or indexes.tags.has_tag(word) or indexes.topic_names.find_topic(word):
        return None
    spellings, vocabulary = list_near_spellings(key), load_vocabulary()
    lake_keys = indexes.tags.filter_keys(spellings) | (spellings & indexes.topic_names.names_by_key.keys())
    needs_vocabulary_key = indexes.text_space and not vocabulary.find_indices(key)
    vocabulary_keys = spellings & vocabulary.indices_by_key.keys() if needs_vocabulary_key else set()
    if is_dictionary_word(word):
        lake_keys = {spelling for spelling in lake_keys if _is_same_word(key, spelling)}
        vocabulary_keys = {spelling for spelling in vocabulary_keys if _is_same_word(key, spelling)}
    photo_counts = {
        spelling: np.count_nonzero(match_tags(indexes, [spelling], is_visible).levels) for spelling in sorted(lake_keys)
    }
    if any(photo_counts.values()):
        return max(photo_counts, key=photo_counts.__getitem__)
    return min(vocabulary_keys, default=None)


def _is_same_word(*keys: str) -> bool:
    return all(map(wordnet.get_word, keys)) and is_spelling_variant(*sorted(keys, key=len))
