"""Generic tags: valid tags that say little about what a photo shows. Their topics exist, but rank low."""

import functools
import re
import tomllib

from photogist.tags import wordnet
from photogist.tags.normalization import DATA_DIRECTORY
from photogist.tags.senses import compute_sense_priors

ABSTRACT_CATEGORIES = frozenset({"feeling", "motive", "possession", "quantity", "relation"})


@functools.cache
def _load_pattern() -> re.Pattern[str]:
    rules = tomllib.loads((DATA_DIRECTORY / "generic_tags.toml").read_text(encoding="utf-8"))
    return re.compile("|".join([*rules["tags"].split(), *rules["patterns"]]))


def is_generic_tag(key: str) -> bool:
    """Return whether `key` is in `data/generic_tags.toml`, or most probably denotes an abstraction such as `joy`."""
    priors = compute_sense_priors(key)
    abstract_priors = (priors[sense] for sense in priors if wordnet.get_sense(sense).category in ABSTRACT_CATEGORIES)
    return bool(_load_pattern().fullmatch(key)) or sum(abstract_priors) > 0.5
