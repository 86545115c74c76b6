"""Checks that every visibility flag of a joined source reaches its photo."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from photogist.settings.source import SourceSettings
from photogist.sources.columns import FLAG_FIELDS, VISIBILITY_FLAGS
from photogist.sources.rows import BROKEN_FILE, UNMATCHED_FLAGS, UNREAD_FLAGS, PhotoRow, ScanPlan

# The reasons of a row without an id that stands for records that were not read.
_UNREAD_REASONS = (BROKEN_FILE, "malformed", "truncated", "too_large", "unreadable")


def can_contain_flags(plan: ScanPlan, source_format: str) -> bool:
    """Return whether the source of `plan` has a flag column, or is a format with flags of its own."""
    if not plan.is_table:
        return source_format != "yfcc100m"
    # In img2dataset's output, `status` is the result of the download.
    return bool(plan.mapped_fields & FLAG_FIELDS - ({"status"} if source_format == "img2dataset" else set()))


def read_joined_rows(
    has_flags: bool, has_fixed_columns: bool, reader: Callable[[], Iterable[PhotoRow]]
) -> Iterator[PhotoRow]:
    """Yield the rows of `reader` with `is_joined` set. Convert a row whose flags cannot be applied to `UNREAD_FLAGS`.

    `has_flags` describes the first rows. Without `has_fixed_columns`, later rows can have flags regardless.
    """
    for row in reader():
        if row.photo_id is not None:
            row.is_joined = True
            if row.reason == "too_large" and row.path is None:  # Only its flags are joined, so report the rest.
                yield PhotoRow(row.location, reason=row.reason, detail=row.detail)
        elif row.reason in _UNREAD_REASONS:
            is_broken = row.reason == BROKEN_FILE
            if has_flags or row.visibility_flags or (is_broken and not has_fixed_columns):
                cause = row.detail if is_broken else f"{row.location}: {row.detail}."
                detail = f"{cause}\nsource.join can have visibility flags there. Repair the file."
                row = PhotoRow(row.location, reason=UNREAD_FLAGS, detail=detail)
        yield row


def get_unlisted_flags(
    plan: ScanPlan, joined_plan: ScanPlan, joined_location: str, settings: SourceSettings
) -> tuple[tuple[str, str], ...]:
    """Return the flags of a photo that has no row in `joined_plan`: one per permission that only that table grants."""
    if settings.admit_blank_flags:
        return ()
    reasons = _get_permission_reasons(joined_plan) - _get_permission_reasons(plan)
    return tuple((reason, f"It has no row in {joined_location}") for reason in sorted(reasons))


def reject_unmatched_flags(joined_rows: Sequence[PhotoRow], settings: SourceSettings) -> Iterator[PhotoRow]:
    """Yield an `UNMATCHED_FLAGS` row for each flagged row of `joined_rows`, whose id the primary source lacks."""
    if settings.allow_unmatched_flags:
        return
    for row in joined_rows:
        details = [detail for reason, detail in row.visibility_flags if reason not in settings.admit]
        if details:
            detail = (
                f"{row.location}: {details[0]}, but no photo has the id {row.photo_id!r:.300}.\n"
                "Correct the id, or set source.join_columns.id. If that photo has left the source, "
                "set source.allow_unmatched_flags=true."
            )
            yield PhotoRow(row.location, reason=UNMATCHED_FLAGS, detail=detail)


def _get_permission_reasons(plan: ScanPlan) -> set[str]:
    return {flag.reason for field, flag in VISIBILITY_FLAGS.items() if flag.is_required and field in plan.mapped_fields}
