"""Loads and validates settings from a TOML file and `section.key=value` overrides."""

import difflib
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from photogist.errors import UsageError
from photogist.settings import Settings

# Lists of ids and tags, which can look like numbers.
NAME_LIST_KEYS = (
    *(("selection", name) for name in ("pin", "ban")),
    *(("topics", name) for name in ("ban", "promote", "split", "drop_tags", "keep_tags")),
)


def load_settings(config: str | Path | None = None, overrides: Iterable[str] | Mapping[str, Any] = ()) -> Settings:
    """Return the defaults, updated by the TOML file `config` and then by `overrides`.

    `overrides` is like `["selection.budget=50"]` or `{"selection.budget": 50}`. Raise `UsageError` for an unknown key
    or an invalid value.
    """
    document = _read_toml(Path(config)) if config else {}
    items = overrides.items() if isinstance(overrides, Mapping) else map(_parse_override, overrides)
    for key, value in items:
        *parents, name = key.split(".", 2)  # The third part is a key of a mapping, and may itself contain dots.
        section = document
        for parent in parents:
            section = section.setdefault(parent, {})
            if not isinstance(section, dict):
                raise UsageError(f"{key} cannot be set: {parent} is not a section.")
        section[name] = value
    _convert_integer_names(document)
    try:
        return msgspec.convert(document, Settings)
    except msgspec.ValidationError as error:
        raise UsageError(_format_validation_error(str(error), document)) from None


def iter_setting_fields(section: inspect.Type | None = None, prefix: str = "") -> Iterator[tuple[str, inspect.Field]]:
    """Yield the dotted key and the field of each setting in `section`, by default in `Settings`."""
    section = section or inspect.type_info(Settings)
    assert isinstance(section, inspect.StructType)
    for field in section.fields:
        if isinstance(field.type, inspect.StructType):
            yield from iter_setting_fields(field.type, f"{prefix}{field.name}.")
        else:
            yield prefix + field.name, field


def iter_union_members(type_info: inspect.Type) -> Iterator[inspect.Type]:
    """Yield the members of `type_info`, unwrapping nested unions and `Annotated`."""
    if isinstance(type_info, inspect.Metadata):
        yield from iter_union_members(type_info.type)
    elif isinstance(type_info, inspect.UnionType):
        for member in type_info.types:
            yield from iter_union_members(member)
    else:
        yield type_info


def _get_setting_types(key: str) -> list[inspect.Type]:
    """Return the types that the setting `key` accepts, or an empty list if there is no such setting."""
    field = dict(iter_setting_fields()).get(key)
    return list(iter_union_members(field.type)) if field else []


def _convert_integer_names(document: dict[str, Any]) -> None:
    """Replace the integers in the lists of `NAME_LIST_KEYS` with strings."""
    for section_name, name in NAME_LIST_KEYS:
        section = document.get(section_name)
        if isinstance(section, dict) and isinstance(section.get(name), list | tuple):
            section[name] = [str(item) if type(item) is int else item for item in section[name]]


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read the settings in {path}: {error}") from None


def _parse_override(override: str) -> tuple[str, Any]:
    """Split `override` into key and value. The value is TOML, but strings need no quotes and lists no brackets."""
    key, separator, text = (part.strip() for part in override.partition("="))
    if not separator:
        raise UsageError(f"--set takes section.key=value, not {override!r}.")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text
    types = _get_setting_types(key)
    if any(isinstance(type_info, inspect.VarTupleType | inspect.ListType) for type_info in types):
        if isinstance(value, list) and not any(isinstance(item, int | float) for item in value):
            return key, value
        return key, [item.strip().strip('"') for item in text.strip("[]").split(",") if item.strip()]
    if any(isinstance(type_info, inspect.StrType) for type_info in types) and not isinstance(value, str):
        return key, text  # An id or a column name that parses as a number.
    return key, value


def _format_validation_error(message: str, document: dict[str, Any]) -> str:
    """Rewrite `message`, such as "Expected `int` >= 1 - at `$.selection.budget`", to name the key, value and fix."""
    cause, _, json_path = message.partition(" - at `$.")
    key = re.split(r"[\[`]", json_path)[0]
    if match := re.search("unknown field `(.*)`", cause):
        key = f"{key}.{match[1]}".lstrip(".")
        setting_keys = list(dict(iter_setting_fields()))
        section_names = {setting_key.partition(".")[0] for setting_key in setting_keys}
        suggestions = difflib.get_close_matches(key, [*setting_keys, *section_names], n=1, cutoff=0.7)
        fix = f"Did you mean {suggestions[0]}?" if suggestions else "See docs/settings.md."
        return f"Unknown setting {key}. {fix}"
    value: Any = document
    for part in filter(None, key.split(".")):
        value = value[part]
    for type_info in _get_setting_types(key):
        if isinstance(type_info, inspect.LiteralType):
            cause = "Choose from " + ", ".join(map(str, type_info.values))
    return f"Bad setting {key} = {value!r}. {cause}."
