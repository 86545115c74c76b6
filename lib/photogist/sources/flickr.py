"""Helpers shared by the readers of Flickr API responses and account exports."""

import re
from typing import Any

from photogist.storage import filesystem

_LEADING_ID_PATTERN = re.compile(r"(\d+)_[0-9a-f]{10}(_\w{1,2})?")
_TRAILING_ID_PATTERN = re.compile(r"(?:.*\D)?(\d+)(_o)?", re.DOTALL)


def extract_photo_ids(path: str) -> list[str]:
    """Return the candidate photo ids in the file name of `path`, in descending order of likelihood.

    Flickr names files `ID_SECRET_SIZE` or `TITLE_ID_o`. A title can contain another photo's id, so every digit
    sequence is a candidate only if the name has neither form.
    """
    stem = filesystem.get_base_name(path).rpartition(".")[0]
    matches = (pattern.fullmatch(stem) for pattern in (_TRAILING_ID_PATTERN, _LEADING_ID_PATTERN))
    return [match[1] for match in matches if match and len(match[1]) > 2] or re.findall(r"\d+", stem)[::-1]


def get_nested_value(value: Any, *keys: str) -> Any:
    """Return the value at the path `keys`, or None. Flickr writes an absent object as `[]`, and wraps some in lists."""
    for key in keys:
        if isinstance(value, list) and len(value) == 1:
            value = value[0]
        value = value.get(key) if isinstance(value, dict) else None
    return value


def get_list_items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
