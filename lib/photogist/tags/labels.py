"""Display labels for tags that Flickr has stripped of their spaces and capitals."""

import re
from collections.abc import Callable

from photogist.tags import wordnet
from photogist.tags.normalization import compute_tag_key
from photogist.tags.senses import compute_sense_priors
from photogist.tags.word_segmentation import FUNCTION_WORDS, MIN_WORD_LENGTH, WordSegmenter


def format_label(
    spelling: str, sense_id: int | None, segmenter: WordSegmenter, is_neighbor: Callable[[str], bool]
) -> str:
    """Return `New York` for `newyork` and `national zoo` for `nationalzoo`. The label has the key of `spelling`.

    A spelling with capitals, spaces or punctuation is the users' own, and is returned unchanged.
    `is_neighbor` tells whether a tag key co-occurs with `spelling`.
    """
    if spelling != compute_tag_key(spelling):
        return spelling
    label = " ".join(_split_words(spelling, segmenter, is_neighbor))
    top_sense_id = next(iter(compute_sense_priors(spelling)), None)
    if sense_id is None or top_sense_id is None:
        return label
    sense = wordnet.get_sense(sense_id)
    if not (sense.is_proper_noun and wordnet.get_sense(top_sense_id).is_proper_noun):
        return label
    if sense.category == "person" and " " not in label:
        return label  # WordNet has many surnames that are ordinary words in other languages, such as `baum`.
    if len(label) <= MIN_WORD_LENGTH and not sense.name.startswith(label):
        return label.upper()  # An abbreviation, such as `usa` for `united_states.n.01`.
    return re.sub(r"[\w']+", lambda word: word[0] if word[0] in FUNCTION_WORDS else word[0].capitalize(), label)


def _split_words(key: str, segmenter: WordSegmenter, is_neighbor: Callable[[str], bool]) -> list[str]:
    """Return the words of `key`. A wrong split reads worse than none, so one of them must be a neighbor."""
    if entry := wordnet.get_word(key):
        return [entry.spelling if entry.spelling and entry.sense_ids else key]
    if singular := wordnet.find_singular(key):
        words = _split_words(singular, segmenter, is_neighbor)[0].split()
        return [*words[:-1], key.removeprefix(compute_tag_key("".join(words[:-1])))]
    segments = segmenter.find_segments(key)
    # The last word must be English, because German, for example, writes `hofkirche` as one word.
    is_compound = (
        len(segments) > 1
        and _get_entry(segments[-1])
        and any(map(is_neighbor, segments))
        and all(len(segment) > MIN_WORD_LENGTH or _is_common_word(segment) for segment in segments)
    )
    if not is_compound:
        return [key]
    return [word for segment in segments for word in _split_words(segment, segmenter, is_neighbor)]


def _get_entry(key: str) -> wordnet.Word | None:
    return wordnet.get_word(key) or wordnet.get_word(wordnet.find_singular(key) or key)


def _is_common_word(key: str) -> bool:
    """Return whether `key` occurs in WordNet's sense-tagged text. Its short entries include many rarities."""
    entry = _get_entry(key)
    return key in FUNCTION_WORDS or bool(entry and (any(entry.use_counts) or entry.adjective_use_count))
