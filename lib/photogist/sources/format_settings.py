"""Warnings about the `source` settings that the format of a source does not read."""

import logging

from photogist.settings.source import SourceFormat, SourceSettings

logger = logging.getLogger(__name__)


def warn_about_unread_settings(
    settings: SourceSettings, source_format: SourceFormat, joined_format: SourceFormat | None, has_table: bool
) -> None:
    """Log each format-specific setting that has no effect. `has_table` is true if either source has columns."""
    defaults, has_text_table = SourceSettings(), not {"csv", "tsv"}.isdisjoint((source_format, joined_format))
    for name, is_unread, scope in (
        ("sheet", settings.sheet and source_format != "xlsx", "a workbook"),
        ("join_sheet", settings.join_sheet and joined_format not in ("xlsx", None), "a joined workbook"),
        ("encoding", settings.encoding != defaults.encoding and not has_text_table, "a CSV or TSV file"),
        ("tag_separator", settings.tag_separator and not has_table, "a table"),
        ("day_first", settings.day_first is not None and not has_table, "a table"),
    ):
        if is_unread:
            logger.warning("source.%s is ignored, because it applies only to %s.", name, scope)
