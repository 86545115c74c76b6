"""Removal of people's names from tags. A name that any photo marks as a person is a name on all photos."""

from collections.abc import Container, Iterable, Set

from photogist.sources.rows import PhotoRow
from photogist.sources.visibility import fold_name
from photogist.tags.markers import PARENT_PREFIX, PERSON_PREFIX


def pop_person_keys(rows: Iterable[PhotoRow]) -> set[str]:
    """Return the key of each name in the `people` of `rows`, and clear that field."""
    person_keys = set[str]()
    for row in rows:
        if row.people:
            person_keys.update(map(_get_person_key, row.people))
            row.people = ()
    return person_keys


def remove_names(rows: Iterable[PhotoRow], person_keys: Set[str], keep_names: bool) -> None:
    """Apply `filter_tags` to each of `rows`."""
    for row in rows if person_keys else ():
        row.tags = filter_tags(row.tags, person_keys, keep_names)


def filter_tags(
    tags: Iterable[str], person_keys: Container[str], keep_names: bool, own_names: Iterable[str] = ()
) -> list[str]:
    """Return `tags` without those that are among the photo's `own_names` or have a key in `person_keys`.

    If `keep_names` is true, append those names with `PERSON_PREFIX`. A second call with more keys is safe.
    """
    names = {fold_name(name): name for name in own_names}
    kept_tags = []
    for tag in tags:
        keyword = tag.removeprefix(PARENT_PREFIX)
        if fold_name(keyword) in names or _get_person_key(keyword) in person_keys:
            names.setdefault(fold_name(keyword), keyword)
        else:
            kept_tags.append(tag)
    return list(dict.fromkeys(kept_tags + [PERSON_PREFIX + name for name in names.values() if keep_names]))


def has_person_name(tags: Iterable[str], person_keys: Container[str]) -> bool:
    return any(_get_person_key(tag.removeprefix(PARENT_PREFIX)) in person_keys for tag in tags)


def _get_person_key(tag: str) -> str:
    """Return the key by which a tag on another photo is a name. One word keeps its case: `Rose` is not `rose`."""
    folded_tag = fold_name(tag)
    return folded_tag if " " in tag else f"{folded_tag} {tag[:1].isupper()}"
