"""The differences between the settings of two builds."""

from typing import Any

import msgspec

from photogist.settings import Settings


def diff_settings(old_json: str, new_json: str) -> dict[str, tuple[Any, Any]]:
    """Return the old and the new value of each setting that differs, by dotted key. A missing one has its default."""
    defaults = _flatten_settings(msgspec.json.encode(Settings()))
    old, new = defaults | _flatten_settings(old_json), defaults | _flatten_settings(new_json)
    return {key: (old.get(key), new.get(key)) for key in sorted(old | new) if old.get(key) != new.get(key)}


def _flatten_settings(settings_json: str | bytes) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for name, value in msgspec.json.decode(settings_json).items():
        settings |= {f"{name}.{key}": value[key] for key in value} if isinstance(value, dict) else {name: value}
    return settings
