"""The base class of the settings sections."""

import msgspec


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One `[section]` of a settings file. Each field's `Meta` holds its constraints and its documentation."""
