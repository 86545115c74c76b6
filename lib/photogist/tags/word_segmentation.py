"""Word segmentation of compound tags, which Flickr stores without spaces."""

import functools
from collections.abc import Collection

from photogist.tags import wordnet

FUNCTION_WORDS = frozenset({"and", "of", "the"})
MIN_WORD_LENGTH = 3


class WordSegmenter:
    """Splits tag keys into WordNet words and `corpus_keys`, which supply the names that WordNet does not have."""

    def __init__(self, corpus_keys: Collection[str] = ()) -> None:
        self._corpus_keys = corpus_keys
        self.split_key = functools.cache(self._split_key)

    def _split_key(self, key: str) -> tuple[str, ...]:
        """Return the words in `key`, such as `("old", "fountain")`, or `(key,)` if it has no valid segmentation."""
        if entry := wordnet.get_word(key):
            return tuple((entry.spelling or key).replace("-", " ").split())
        segments = self.find_segments(key)
        return segments if len(segments) == 1 else tuple(word for part in segments for word in self.split_key(part))

    def find_segments(self, key: str) -> tuple[str, ...]:
        """Return the fewest words and corpus keys that make up `key`, or `(key,)` if it has no valid segmentation."""
        best_splits: dict[int, tuple[str, ...]] = {0: ()}  # By prefix length.
        for end in range(1, len(key) + 1):
            splits = [
                (*words, key[start:end]) for start, words in best_splits.items() if self._is_word(key[start:end], key)
            ]
            if splits:
                best_splits[end] = min(splits, key=self._compute_cost)
        segments = best_splits.get(len(key), ())
        # Almost any string can be split into three-letter words, so require a mean length of 4.
        if not segments or (len(segments) > 2 and len(key) < 4 * len(segments)):
            return (key,)
        return segments

    def _compute_cost(self, words: tuple[str, ...]) -> tuple[int, int, int]:
        """Prefer fewer words, then the corpus's own (`star trails` to `start rails`), then a longer shortest word."""
        return len(words), -sum(word in self._corpus_keys for word in words), -min(map(len, words))

    def _is_word(self, segment: str, key: str) -> bool:
        if segment == key or (len(segment) < MIN_WORD_LENGTH and segment not in FUNCTION_WORDS):
            return False
        return (
            segment in FUNCTION_WORDS
            or segment in self._corpus_keys
            or bool(wordnet.get_word(segment) or wordnet.find_singular(segment))
        )

    def find_head_noun(self, key: str) -> str | None:
        """Return the head noun of compound `key`: `fountain` for `oldfountain`, `bay` for `bayofnaples`."""
        words = self.split_key(key)
        if len(words) == 1:
            return None
        if "of" in words[1:]:
            words = words[: words.index("of", 1)]
        suffixes = ("".join(words[start:]) for start in range(len(words)))
        nouns = (suffix for suffix in suffixes if wordnet.get_noun_sense_ids(suffix) or wordnet.find_singular(suffix))
        return next((noun for noun in nouns if len(noun) > MIN_WORD_LENGTH or noun in self._corpus_keys), None)
