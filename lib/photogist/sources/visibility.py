"""The rules of `data/visibility.toml`: the visibility flags that tables and photo managers write."""

import functools
import unicodedata
from pathlib import Path

import msgspec

from photogist.settings.source import VisibilityReason


class VisibilityFlag(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A property that can reject a photo with `reason`.

    `values` is an allowlist, so an unknown value rejects. For a property that has other uses, it is a denylist.
    """

    reason: VisibilityReason
    values: frozenset[str]
    is_allowlist: bool = True
    is_required: bool = False  # The property grants permission, so a blank value triggers the flag.

    def is_triggered_by(self, value: str) -> bool:
        return (value.lower() in self.values) != self.is_allowlist


class ColumnFlag(VisibilityFlag, frozen=True, kw_only=True):
    headers: tuple[str, ...]


class NameRules(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    ignored: tuple[str, ...]
    takeout_directories: frozenset[str]
    edits: tuple[str, ...]
    people_roots: frozenset[str]
    automatic_roots: frozenset[str]


class VisibilityRules(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The sections of the file, which describes each."""

    columns: dict[str, ColumnFlag]
    xmp: dict[str, VisibilityFlag]
    picasa: dict[str, VisibilityFlag]
    pp3: dict[str, VisibilityFlag]
    keywords: dict[str, VisibilityReason]
    directories: dict[str, VisibilityReason]
    names: NameRules
    bundles: dict[str, str]


@functools.cache
def load_visibility_rules() -> VisibilityRules:
    return msgspec.toml.decode((Path(__file__).parent / "data/visibility.toml").read_bytes(), type=VisibilityRules)


def fold_name(name: str) -> str:
    """Return the form of `name` that is equal for names that differ only in case or Unicode normalization."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name.lower())
