"""Stop tags: tags such as camera models, dates and awards, which do not describe a photo's subject."""

import functools
import re
import tomllib
from dataclasses import dataclass

from photogist.settings.topics import TopicSettings
from photogist.tags.normalization import (
    DATA_DIRECTORY,
    MAX_TAG_LENGTH,
    compute_tag_key,
    compute_tag_keys,
    normalize_tag,
)

BANNED_REASON = "banned"  # The `dropped_tags.reason` of a tag that the user's settings exclude.


@dataclass(frozen=True)
class StopTagRule:
    """One section of `data/stop_tags.toml`."""

    keys: frozenset[str]
    pattern: re.Pattern[str]
    ambiguous_keys: frozenset[str]  # Stop tags only if they mostly co-occur with the section's other tags.


@functools.cache
def load_stop_tag_rules() -> dict[str, StopTagRule]:
    """Return the built-in rules by stop tag kind, in matching order."""
    sections = tomllib.loads((DATA_DIRECTORY / "stop_tags.toml").read_text(encoding="utf-8"))
    return {
        kind: StopTagRule(
            keys=frozenset(map(compute_tag_key, section.get("tags", "").split())),
            pattern=re.compile("|".join(section["patterns"])),
            ambiguous_keys=frozenset(section.get("ambiguous", "").split()),
        )
        for kind, section in sections.items()
    }


def get_stop_tag_reason(tag: str, settings: TopicSettings) -> str | None:
    """Return the reason to drop `tag`, such as `camera` or `award`, or None if it is not a stop tag."""
    if len(tag) > MAX_TAG_LENGTH or not (key := compute_tag_key(tag)):
        return "not a word"
    if key in compute_tag_keys(settings.keep_tags):
        return None
    forms = {key, normalize_tag(tag)}
    if key in compute_tag_keys(settings.drop_tags) or any(
        re.fullmatch(pattern, form, re.IGNORECASE) for pattern in settings.drop_patterns for form in forms
    ):
        return BANNED_REASON
    for kind, rule in load_stop_tag_rules().items():
        if key in rule.keys or any(map(rule.pattern.fullmatch, forms)):
            return None if kind in settings.keep_kinds else kind
    return None
