"""Tag normalization and comparison keys. `photogist show` imports this, so it must not import NumPy or PyArrow."""

import functools
import unicodedata
from pathlib import Path

DATA_DIRECTORY = Path(__file__).with_name("data")

MAX_TAG_LENGTH = 100  # In characters. Longer values are captions or malformed data.

# Joins a photo's tags into one string, which Spark sorts, shuffles and converts several times faster than a list.
TAG_SEPARATOR = "\x1f"


def normalize_tag(tag: str) -> str:
    """Return `tag` as `topic_tags` stores it: NFKC-normalized, lowercase and with single spaces."""
    return " ".join(unicodedata.normalize("NFKC", tag).lower().split())


@functools.lru_cache(maxsize=1 << 18)
def compute_tag_key(tag: str) -> str:
    """Return the case-folded letters, digits and emoji of `tag`, so that `Old Fountain` equals `oldfountain`.

    Accents are preserved: `cañón` differs from `canon`.
    """
    folded_tag = unicodedata.normalize("NFKC", tag).casefold().replace("\N{VARIATION SELECTOR-16}", "")
    if folded_tag.isalnum():
        return folded_tag
    return "".join(char for char in folded_tag if unicodedata.category(char).startswith(("L", "M", "N", "So")))


@functools.lru_cache
def compute_tag_keys(tags: tuple[str, ...]) -> frozenset[str]:
    return frozenset(map(compute_tag_key, tags))
