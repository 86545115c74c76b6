"""The visibility flags that the names of a photo's directories imply."""

import re
from collections.abc import Iterator, Sequence

from photogist.sources.visibility import fold_name, load_visibility_rules

_RULES = load_visibility_rules()
_REASONS_BY_NAME = _RULES.keywords | _RULES.directories
_TAKEOUT_DIRECTORY_PATTERN = re.compile(r".*/(?:takeout[^/]*/[^/]+|google.(?:ph|f)otos?)/([^/]+)/[^/]+", re.DOTALL)


def iter_directory_flags(location: str, directory_names: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield the reason and detail of each flag of the image at `location`. `directory_names` are below the source."""
    directory_match = _TAKEOUT_DIRECTORY_PATTERN.fullmatch(fold_name(location))
    if directory_match and directory_match[1] in _RULES.names.takeout_directories:
        yield "private", f"It is in Takeout's directory {directory_match[1]}"
    for name in directory_names:
        if reason := _REASONS_BY_NAME.get(fold_name(name)):
            yield reason, f"It is in the directory {name}"
