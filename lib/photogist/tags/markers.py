"""The prefixes by which a directory source records what its keywords are, in a row that has only a list of tags."""

from collections.abc import Iterable, Sequence

from photogist.tags.normalization import compute_tag_key

PERSON_PREFIX = "@"  # Tag keys omit it, so `@Pat Example` and `Pat Example` are one topic.
# `Plants|daisy` gives the tags `Plants`, `daisy` and `keyword:parent=Plants`, a machine tag that is never a topic.
PARENT_PREFIX = "keyword:parent="


def find_person_keys(tags: Iterable[str]) -> set[str]:
    return {compute_tag_key(tag) for tag in tags if tag.startswith(PERSON_PREFIX)}


def remove_parent_tags(tags: Sequence[str]) -> Sequence[str]:
    """Return one photo's `tags` without the upper levels of its keyword hierarchies and their markers."""
    if PARENT_PREFIX not in "".join(tags):
        return tags
    return [tag for tag in tags if not tag.startswith(PARENT_PREFIX) and PARENT_PREFIX + tag not in tags]
