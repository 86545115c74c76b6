"""Spelling-based tests for synonymous tag keys. Callers also require similar co-occurrence contexts."""

import difflib
import re
import unicodedata
from collections.abc import Sequence

from photogist.tags import wordnet
from photogist.tags.word_segmentation import FUNCTION_WORDS


def is_accent_or_plural_variant(short_key: str, long_key: str) -> bool:
    """Return whether the keys differ only by accents (`haleakalā`) or a plural suffix (`selfies`, `blumen`)."""
    plurals = (short_key + "s",) if wordnet.get_word(short_key) else (short_key + "s", short_key + "n")
    return _strip_accents(short_key) == _strip_accents(long_key) or (len(short_key) > 3 and long_key in plurals)


def is_spelling_variant(short_key: str, long_key: str) -> bool:
    """Return whether the keys are within a small edit distance, as `architektur` and `architecture` are.

    `long_key` must be at least as long as `short_key`.
    """
    if len(short_key) < 5 or short_key[:2] != long_key[:2]:
        return False
    if re.findall(r"\d+", short_key) != re.findall(r"\d+", long_key):
        return False
    has_both_entries = wordnet.get_word(short_key) and wordnet.get_word(long_key)
    if has_both_entries and set(wordnet.get_noun_sense_ids(short_key)).isdisjoint(wordnet.get_noun_sense_ids(long_key)):
        return False  # `track` and `truck` share no sense, whereas `color` and `colour` do.
    opcodes = difflib.SequenceMatcher(None, short_key, long_key).get_opcodes()
    edit_count = sum(
        max(short_end - short_start, long_end - long_start)
        for operation, short_start, short_end, long_start, long_end in opcodes
        if operation != "equal"
    )
    return edit_count == 1 or (edit_count == 2 and len(long_key) > max(len(short_key), 10))


def is_abbreviation(key: str, words: Sequence[str]) -> bool:
    """Return whether `key` abbreviates two or more `words`, as `bw` and `blackwhite` do for black and white."""
    if len(words) < 2 or key == "".join(words):
        return False
    if not set(key) <= set("".join(words)):  # Rejects most keys, and compiling the pattern below is slow.
        return False
    # Each word appears in full, as its initial, or as its first and last letters (`mt`). Function words are optional.
    word_patterns = ["|".join(map(re.escape, (word, word[0], word[0] + word[-1]))) for word in words]
    groups = (
        f"({pattern})?" if word in FUNCTION_WORDS else f"({pattern})"
        for word, pattern in zip(words, word_patterns, strict=True)
    )
    return key[0] == words[0][0] and re.fullmatch("".join(groups), key) is not None


def _strip_accents(key: str) -> str:
    """Remove accents from the Latin letters of `key`. In other scripts, combining characters distinguish words."""
    return re.sub("(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFD", key))
