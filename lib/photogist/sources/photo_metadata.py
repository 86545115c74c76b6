"""Conversion of a photo's metadata blocks to the fields and visibility flags of its row."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta

from photogist.images.metadata_block import KeywordPath, MetadataBlock
from photogist.sources import parsers
from photogist.sources.licenses import choose_license
from photogist.sources.row_mapper import apply_rating
from photogist.sources.rows import PhotoRow
from photogist.sources.visibility import VisibilityFlag, fold_name, load_visibility_rules
from photogist.tags.markers import PARENT_PREFIX

_RULES = load_visibility_rules()
_MAX_UTC_OFFSET = timedelta(hours=14)


def iter_visibility_flags(
    block: MetadataBlock, flags: Mapping[str, VisibilityFlag], admit_blank_flags: bool = False
) -> Iterator[tuple[str, str]]:
    """Yield the reason and detail of each flag in `block`. `flags` are the rules for its properties."""
    if block.rating is not None and parsers.parse_number(block.rating) == -1:
        yield "rejected", "Its rating is -1"
    for name, flag in flags.items():
        for value in block.properties.get(name, ()):
            if flag.is_triggered_by(value) if value else (flag.is_required and not admit_blank_flags):
                yield flag.reason, f"{name.rpartition('}')[2]} is {value or 'blank':.40}"
    for path in block.keywords:
        for level in path:
            if reason := _RULES.keywords.get(fold_name(level)):
                yield reason, f"It has the keyword {level}"


def fill_row(row: PhotoRow, blocks: Sequence[MetadataBlock]) -> None:
    """Set each field of `row` from the first of `blocks` that has it. The tags can still include people's names."""
    row.tags = next(filter(None, (_collect_tags(block.keywords) for block in blocks if block.keywords)), [])
    row.people = _collect_people(blocks)
    row.owner = next((block.owner for block in blocks if block.owner), None)
    row.license = next((choose_license(block.licenses) for block in blocks if block.licenses), None)
    row.faves = max((block.faves for block in blocks if block.faves is not None), default=None)
    row.date_taken = _choose_date(blocks)
    if geotagged := next((block for block in blocks if None not in (block.latitude, block.longitude)), None):
        row.latitude, row.longitude = parsers.parse_coordinates(geotagged.latitude, geotagged.longitude)
    apply_rating(row, next((block.rating for block in blocks if block.rating is not None), None))


def _collect_people(blocks: Iterable[MetadataBlock]) -> list[str]:
    """Return the names that `blocks` mark as people: in a property, or as the leaf of a keyword under `People`."""
    names: list[str] = []
    for block in blocks:
        names += block.people
        names += [path[-1] for path in block.keywords if _find_people_level(path) < len(path)]
    return list(dict.fromkeys(names))


def _find_people_level(path: KeywordPath) -> int:
    """Return the index of the level `People` above the leaf of `path`, or the length of `path` if it has none."""
    indices = (index for index, level in enumerate(path[:-1]) if fold_name(level) in _RULES.names.people_roots)
    return next(indices, len(path))


def _collect_tags(paths: Sequence[KeywordPath]) -> list[str]:
    """Return the distinct flat keywords and hierarchy levels in `paths`, without generated keywords and people.

    Every level from `People` on is omitted, because one can be a surname. Programs copy levels to flat keywords.
    """
    levels, omitted_levels, parent_keys = list[str](), set[str](), set[str]()
    for path in paths:
        if len(path) > 1:
            level_count = 0 if fold_name(path[0]) in _RULES.names.automatic_roots else _find_people_level(path)
            levels += path[:level_count]
            parent_keys.update(map(fold_name, path[: min(level_count, len(path) - 1)]))
            omitted_levels.update(map(fold_name, path[level_count:]))
    flat_keywords = [path[0] for path in paths if len(path) == 1 and fold_name(path[0]) not in omitted_levels]
    tags_by_key: dict[str, str] = {}
    for tag in flat_keywords + levels:
        tags_by_key.setdefault(fold_name(tag), tag)
    tags = parsers.clean_tags(tags_by_key.values())
    return tags + [PARENT_PREFIX + tag for tag in tags if fold_name(tag) in parent_keys]


def _choose_date(blocks: Sequence[MetadataBlock]) -> str | None:
    """Return the local time, unless Takeout's UTC time differs by more than a time zone: the owner corrected it."""
    local_date = _parse_first_date([block.date_taken for block in blocks] + [block.date_created for block in blocks])
    utc_date = _parse_first_date(block.utc_date_taken for block in blocks)
    if local_date and utc_date:
        difference = datetime.fromisoformat(local_date) - datetime.fromisoformat(utc_date)
        return local_date if abs(difference) <= _MAX_UTC_OFFSET else utc_date
    return local_date or utc_date


def _parse_first_date(texts: Iterable[str | None]) -> str | None:
    return next(filter(None, map(parsers.parse_timestamp, filter(None, texts))), None)
