"""Mapping of a table's headers to photo fields and visibility flags."""

import functools
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from photogist.errors import UsageError
from photogist.sources.names import normalize_name
from photogist.sources.visibility import load_visibility_rules

# The default headers of each field, in order of precedence. `source.columns` overrides them.
FIELD_HEADERS = {
    "id": ("id", "photo_id", "image_id"),
    "image": ("image", "img"),
    "path": ("path", "image_path", "photo_path", "file_path", "file_name", "file", "source_file", "original_path"),
    "tags": ("tags", "keywords", "user_tags", "tag", "keyword", "tag_list"),
    "owner": ("owner", "owner_id", "photographer", "photographer_username", "creator", "author", "user_login"),
    "faves": ("faves", "favorites", "favourites", "count_faves", "favs", "likes"),
    "views": ("views", "count_views", "stats_views"),
    "rating": ("rating", "stars", "XMP:Rating", "XMP-xmp:Rating"),
    "license": ("license", "licence"),
    "source_url": ("source_url", "page_url", "photopage"),
    "url": ("image_url", "photo_image_url", "download_url", "url"),
    "date_taken": ("date_taken", "taken"),
    "latitude": ("latitude", "lat"),
    "longitude": ("longitude", "lon", "lng"),
    "embedding": ("embedding", "embeddings"),
    # These replace the lookup of each image's status, so they are used only on request.
    "etag": (),
    "size": (),
    "modified": (),
}

VISIBILITY_FLAGS = load_visibility_rules().columns
FLAG_FIELDS = frozenset({*VISIBILITY_FLAGS, "rating"})  # A rating of -1 rejects a photo.
ATTRIBUTE_PREFIX = "attributes."  # Followed by an item of `source.attributes`, it is the field of that column.
_DEFAULT_HEADERS = FIELD_HEADERS | {field: flag.headers for field, flag in VISIBILITY_FLAGS.items()}


@functools.lru_cache(maxsize=4096)
def normalize_header(header: str) -> str:
    """Remove case, spaces and punctuation, so that `Date Taken`, `dateTaken` and ` date_taken* ` are equal."""
    return re.sub(r"[\W_]", "", normalize_name(header)).casefold()


@dataclass(frozen=True)
class ColumnMapping:
    """The column settings of one table."""

    overrides: Mapping[str, str]  # The header of each field, from the setting `setting_name`. "" disables the field.
    context_header: str | None = None  # The value of `topics.column`.
    setting_name: str = "source.columns"
    attribute_names: tuple[str, ...] = ()  # The value of `source.attributes`.

    def is_context_header(self, header: str) -> bool:
        return self.context_header is not None and normalize_header(self.context_header) == normalize_header(header)

    def match_headers(self, headers: Iterable[str]) -> list[tuple[str, str]]:
        """Return (field, header) pairs: at most one per photo field, and every match of each visibility flag."""
        headers_by_key: dict[str, list[str]] = {}
        for header in headers:
            headers_by_key.setdefault(normalize_header(header), []).append(header)
        override_keys = {normalize_header(header) for header in self.overrides.values() if header}
        matches = []
        if self.context_header:
            matches += [("context", header) for header in headers_by_key.get(normalize_header(self.context_header), ())]
        for name in self.attribute_names:
            matches += [(ATTRIBUTE_PREFIX + name, header) for header in headers_by_key.get(normalize_header(name), ())]
        for field, default_headers in _DEFAULT_HEADERS.items():
            is_flag = field in VISIBILITY_FLAGS
            keys = [key for key in map(normalize_header, default_headers) if key not in override_keys]
            if (override := self.overrides.get(field)) is not None:
                # A flag's override adds to its default headers. It does not replace them.
                keys = [normalize_header(override), *(keys if is_flag else ())] if override else []
            field_headers = [header for key in keys for header in headers_by_key.get(key, ())]
            matches += [(field, header) for header in (field_headers if is_flag else field_headers[:1])]
        # Next to a column such as `image_url`, `url` is the photo's page.
        page_headers = [] if "url" in override_keys or "source_url" in self.overrides else headers_by_key.get("url", [])
        headers_by_field = dict(matches)
        if "url" in headers_by_field and "source_url" not in headers_by_field and "url" not in self.overrides:
            matches += [("source_url", header) for header in page_headers[:1] if header != headers_by_field["url"]]
        return matches

    def validate_headers(self, headers: list[str], location: str) -> None:
        """Raise UsageError if an override is invalid, or if `headers` has no id, image, path, URL or tag column."""
        header_list = ", ".join(headers) or "none"
        for field, header in self.overrides.items():
            setting_key = f"{self.setting_name}.{field}"
            if field not in _DEFAULT_HEADERS:
                raise UsageError(f"Unknown setting {setting_key}. Choose from {', '.join(_DEFAULT_HEADERS)}.")
            if header and normalize_header(header) not in map(normalize_header, headers):
                raise UsageError(f"{setting_key} is {header!r}. Set it to a column of {location}: {header_list}.")
        if bool(self.overrides.get("size")) != bool(self.overrides.get("modified")):
            raise UsageError(f"Set both {self.setting_name}.size and {self.setting_name}.modified, or neither.")
        if not {"id", "image", "path", "url", "tags"} & {field for field, _ in self.match_headers(headers)}:
            raise UsageError(
                f"{location} has no id, image, path, url or tags column. Its columns are: {header_list}. "
                f"Map them, for example with --set {self.setting_name}.path=COLUMN."
            )
