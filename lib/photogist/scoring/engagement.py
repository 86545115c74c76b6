"""The engagement signal that labels photos for the attractiveness model: faves, ratings, views or award tags."""

from collections.abc import Mapping, Sequence

from photogist.errors import UsageError
from photogist.settings import Settings
from photogist.tags.stop_tags import get_stop_tag_reason

COUNT_SIGNALS = ("faves", "rating", "views")  # In order of preference. Award tags are the fallback.


def choose_signal(positive_counts: Mapping[str, int], settings: Settings) -> str | None:
    """Return the signal to use, given the number of photos with a positive value for each of `COUNT_SIGNALS`.

    The result can be "awards" even if no photo has an award tag. Raise `UsageError` if the requested count is absent.
    """
    requested_signal = settings.attractiveness.signal
    if requested_signal in COUNT_SIGNALS and not positive_counts[requested_signal]:
        raise UsageError(
            f"attractiveness.signal = {requested_signal!r}, but no photo has a positive value in that column. "
            "Map the column, or set attractiveness.signal = 'auto'."
        )
    if requested_signal != "auto":
        return None if requested_signal == "none" else requested_signal
    # Require 1% of the best coverage, so that a few faves do not take precedence over views on every photo.
    min_count = max(1, max(positive_counts.values()) // 100)
    return next((name for name in COUNT_SIGNALS if positive_counts[name] >= min_count), "awards")


def count_award_tags(tag_lists: Sequence[Sequence[str] | None], settings: Settings) -> list[int | None]:
    """Count the award tags in each of `tag_lists`. An untagged photo gets None, not 0, so the threshold excludes it."""
    distinct_tags = {tag for tags in tag_lists for tag in tags or ()}
    award_tags = {tag for tag in distinct_tags if get_stop_tag_reason(tag, settings.topics) == "award"}
    return [len(award_tags.intersection(tags)) if tags else None for tags in tag_lists]
