"""The normalization of queries and tags. `photogist show` imports this, so it must not import NumPy or PyArrow.

The explorer's `search-keys.js` has the same `compute_search_key` and `list_inflections`, and a test compares the two.
"""

import re
import string
import unicodedata

from photogist.tags.normalization import compute_tag_key

MIN_STEM_LENGTH = 3
MIN_CORRECTED_LENGTH = 4  # Almost every shorter string is one edit away from some tag.

# Words of a query that no tag needs to match.
FUNCTION_WORDS = frozenset(
    "a an and at by for from in near of on over the to under with image images photo photos picture pictures".split()  # noqa: SIM905
)
# Pairs of a singular and a plural suffix.
INFLECTION_SUFFIXES = (
    ("", "s"),
    ("s", "ses"),
    ("x", "xes"),
    ("o", "oes"),
    ("ch", "ches"),
    ("sh", "shes"),
    ("y", "ies"),
    ("f", "ves"),
    ("fe", "ves"),
    ("man", "men"),
    ("child", "children"),
    ("foot", "feet"),
    ("goose", "geese"),
    ("mouse", "mice"),
    ("tooth", "teeth"),
)


def compute_search_key(text: str) -> str:
    """Return the tag key of `text` without the accents of Latin letters. In other scripts, marks distinguish words."""
    key = compute_tag_key(text)
    if key.isascii():
        return key
    return unicodedata.normalize("NFC", re.sub("(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFD", key)))


def list_inflections(key: str) -> list[str]:
    """Return `key`, followed by its possible English singulars and plurals. Most of those are not words."""
    forms = [key]
    for singular, plural in INFLECTION_SUFFIXES:
        if key.endswith(plural) and not key.endswith("ss"):
            forms.append(key.removesuffix(plural) + singular)
        if key.endswith(singular) and len(key) >= MIN_STEM_LENGTH and (singular or not key.endswith("s")):
            forms.append(key.removesuffix(singular) + plural)
    return [form for form in dict.fromkeys(forms) if form == key or len(form) >= MIN_STEM_LENGTH]


def list_near_spellings(key: str) -> set[str]:
    """Return the strings that differ from `key` by one deletion, insertion, substitution or transposition.

    The first letter and numbers are never edited: `boat` is not a misspelling of `goat`, nor `2018` of `2019`.
    """
    if len(key) < MIN_CORRECTED_LENGTH or not key.isalpha():
        return set()
    letters, spellings = {*string.ascii_lowercase, *key}, set()
    for index in range(1, len(key) + 1):
        head, tail = key[:index], key[index:]
        spellings |= {head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]}
        spellings |= {head + letter + rest for letter in letters for rest in (tail, tail[1:])}
    return spellings - {key}


def split_query(query: str) -> list[str]:
    """Return the words of `query` that have a search key. Whitespace, commas and `#` separate words."""
    return [word for word in re.split(r"[\s,;#]+", query) if compute_search_key(word)]
