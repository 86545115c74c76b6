"""Ground truth for evaluation: reference summaries, class labels and ratings."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from photogist.errors import UsageError
from photogist.sources.formats.csv import read_csv_records

_REQUIRED_HEADERS = {"summary": ("summary", "person"), "photo_id": ("photo_id", "id")}
_OPTIONAL_HEADERS = {"position": ("position", "rank")}

# The position of each pick, keyed by collection, summary name and photo id.
References = dict[str, dict[str, dict[str, int]]]


def read_references(path: str | Path, photo_to_collection: Mapping[str, str], is_ordered: bool) -> References:
    """Read the CSV file at `path`, which has one row per pick. Summary names are local to a collection.

    Positions come from the `position` column, or else from the row order if `is_ordered` is true.
    """
    references: References = defaultdict(lambda: defaultdict(dict))
    unknown_ids = []
    for line_number, pick in read_csv_records(str(path), _REQUIRED_HEADERS, _OPTIONAL_HEADERS):
        if not pick["summary"]:
            raise UsageError(f"{path}, line {line_number}: the summary is empty. Set the summary column in every row.")
        if pick["photo_id"] not in photo_to_collection:
            unknown_ids.append(pick["photo_id"])
            continue
        summary = references[photo_to_collection[pick["photo_id"]]][pick["summary"]]
        position = pick.get("position", str(len(summary) + 1 if is_ordered else 1))
        if not position.isdecimal():
            raise UsageError(f"{path}, line {line_number}: position is {position!r}. Use a non-negative integer.")
        summary.setdefault(pick["photo_id"], int(position))
    if not references:
        message = f"{path} names no photo of the source."
        if unknown_ids:
            message += f" Its first id is {unknown_ids[0]!r}, and the source's is {next(iter(photo_to_collection))!r}."
        raise UsageError(message)
    if unknown_ids:
        logging.getLogger(__name__).warning(
            "%s: left out %d pick(s) that name no photo of the source, such as %r.",
            path,
            len(unknown_ids),
            unknown_ids[0],
        )
    return references


def parse_ratings(rating_texts: Mapping[str, str | None], column: str) -> dict[str, float]:
    """Return the non-empty `rating_texts` as numbers. Raise `UsageError` if one is not finite, or all are empty."""
    ratings = {}
    for photo_id, text in rating_texts.items():
        if text:
            with suppress(ValueError):
                ratings[photo_id] = float(text)
            if not math.isfinite(ratings.get(photo_id, math.nan)):
                raise UsageError(f"The --ratings column {column!r} is {text!r} for {photo_id}. Pass a numeric column.")
    if not ratings:
        raise UsageError(f"No photo has a value in the --ratings column {column!r}. Pass another column.")
    return ratings


def split_labels(label_texts: Mapping[str, str | None]) -> dict[str, frozenset[str]]:
    """Split each of `label_texts` at `,`, `;` and `|`. Split `cat dog` too if both words also occur as labels."""
    labels_by_photo = {
        photo_id: {label.strip() for label in re.split("[,;|]", text or "")} - {""}
        for photo_id, text in label_texts.items()
    }
    all_labels = set[str]().union(*labels_by_photo.values())
    return {
        photo_id: frozenset(
            word for label in labels for word in (label.split() if all_labels >= {*label.split()} else [label])
        )
        for photo_id, labels in labels_by_photo.items()
    }
