"""Conversion of a query to text vectors: from the built-in vocabulary if it has every word, else with an encoder."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from photogist.array_types import FloatArray
from photogist.search.keys import FUNCTION_WORDS, compute_search_key
from photogist.settings.text import TextSettings
from photogist.tags import wordnet
from photogist.text.vocabulary import Entry, load_vocabulary

if TYPE_CHECKING:
    from photogist.text.clip import TextEncoder  # It imports onnxruntime, which only free text needs.

THING_CATEGORIES = frozenset({"animal", "artifact", "food", "person", "plant"})  # WordNet's lexicographer files.


@dataclass(frozen=True)
class VisualQuery:
    """Each term has a unit text vector per sense, shape (senses, c)."""

    subject: FloatArray  # The term that a photo must show.
    modifiers: list[FloatArray]  # The terms that it should also show, such as a location or a color.
    entry_indices: list[int]  # The vocabulary entries that the query mentions.
    is_scene: bool = False  # The subject is a vocabulary word that is no thing, such as `rock` or `snow`.


def look_up_query(words: Sequence[str]) -> VisualQuery | None:
    """Return `words` as terms of the vocabulary, or None if it lacks one. The first thing is the subject."""
    terms, is_complete = _split_terms(words)
    if not (terms and is_complete):
        return None
    vectors, subject = load_vocabulary().vectors, next(filter(_is_thing, terms), terms[0])
    return VisualQuery(
        subject=vectors[subject],
        modifiers=[vectors[term] for term in terms if term != subject],
        entry_indices=[index for term in terms for index in term],
        is_scene=not _is_thing(subject),
    )


def encode_query(words: Sequence[str], settings: TextSettings, may_download: bool) -> VisualQuery | None:
    """Encode `words` as one phrase. Return None if the encoder is absent and `may_download` is False."""
    from photogist.text.clip import is_text_encoder_available

    # A wrong `text.model` is reported by loading it, which downloads nothing.
    if not (may_download or settings.model or is_text_encoder_available(settings)):
        return None
    phrase, (terms, _) = load_cached_encoder(settings).encode_queries([" ".join(words)]), _split_terms(words)
    entry_indices = [index for term in terms for index in term]
    # The vector of a long phrase also matches photos of its setting alone, so a thing that it names is the subject.
    if thing := next(filter(_is_thing, terms), None):
        return VisualQuery(load_vocabulary().vectors[thing], [phrase], entry_indices)
    return VisualQuery(phrase, [], entry_indices)


@functools.lru_cache(maxsize=1)
def load_cached_encoder(settings: TextSettings) -> TextEncoder:
    """Return the text encoder, downloading it if necessary. It stays in memory for every lake of the process."""
    from photogist.text.clip import load_text_encoder

    return load_text_encoder(settings)


def is_thing_entry(entry: Entry) -> bool:
    """Return whether `entry` is an object, as `dog` is and `beach`, `night` and `red` are not."""
    return entry.sense_id is not None and wordnet.get_sense(entry.sense_id).category in THING_CATEGORIES


def _is_thing(term: list[int]) -> bool:
    return is_thing_entry(load_vocabulary().entries[term[0]])


def _split_terms(words: Sequence[str]) -> tuple[list[list[int]], bool]:
    """Return the entries of each vocabulary term in `words`, and whether all other words are function words.

    The longest term wins: "polar bear" is one.
    """
    vocabulary, keys = load_vocabulary(), list(map(compute_search_key, words))
    terms, start, is_complete = [], 0, True
    while start < len(keys):
        for end in range(len(keys), start, -1):
            is_optional = FUNCTION_WORDS.issuperset(keys[start:end])
            if not is_optional and (indices := vocabulary.find_indices("".join(keys[start:end]))):
                terms.append(indices)
                break
        else:
            is_complete &= keys[start] in FUNCTION_WORDS
        start = end
    return terms, is_complete
