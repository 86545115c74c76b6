"""Comparisons with the last build: changed settings are logged, and changed topics or covers can stop a build."""

import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import msgspec

from photogist.edits.corrections import Corrections, PhotoCorrections
from photogist.errors import PhotogistError
from photogist.lake.builds import Build
from photogist.settings.changes import diff_settings
from photogist.settings.nightly import NightlySettings
from photogist.tags.normalization import compute_tag_key
from photogist.topics.network import SPECIAL_TOPICS

logger = logging.getLogger(__name__)

MAX_NAMED_TOPICS = 10

type TopicRows = Sequence[Mapping[str, Any]]  # Rows of `topics`, with at least `topic_id` and `cover_photo_id`.


class ChangeLimitError(PhotogistError):
    """More topics or covers changed than the settings allow."""


def log_changed_settings(builds: Sequence[Build], settings_json: str, is_logged: Callable[[str], bool]) -> None:
    """Log each setting whose key `is_logged` and whose value differs from that in the last of `builds`."""
    for key, values in diff_settings(builds[-1].settings, settings_json).items() if builds else ():
        if is_logged(key):
            old_text, new_text = (msgspec.json.encode(value).decode() for value in values)
            logger.warning("The setting %s changed since the last build, from %s to %s.", key, old_text, new_text)


def has_change_limits(settings: NightlySettings) -> bool:
    return not settings.accept_changes and (settings.max_topic_change, settings.max_cover_change) != (None, None)


def check_changes(
    old_topics: TopicRows,
    new_topics: TopicRows,
    corrections: Corrections,
    corrections_by_topic: Mapping[str, PhotoCorrections],
    settings: NightlySettings,
) -> None:
    """Raise ChangeLimitError if the changes that no edit asked for exceed a limit in `settings`."""
    old_covers, new_covers = (
        {row["topic_id"]: row["cover_photo_id"] for row in rows if row["topic_id"] not in SPECIAL_TOPICS}
        for rows in (old_topics, new_topics)
    )
    requested_names = [*corrections.promoted, *corrections.approved, *corrections.merges.values()]
    added_ids = _exclude_names(new_covers.keys() - old_covers.keys(), requested_names)
    removed_ids = _exclude_names(old_covers.keys() - new_covers.keys(), [*corrections.hidden, *corrections.merges])
    changed_ids = [*(f"+{topic_id}" for topic_id in added_ids), *(f"-{topic_id}" for topic_id in removed_ids)]
    description = f"Topics added: {len(added_ids):,}, and removed: {len(removed_ids):,}"
    _check_limit(description, changed_ids, len(old_covers), "max_topic_change", settings.max_topic_change)

    moved_ids = set(corrections.list_photo_ids("cover", "remove"))
    # A reader returns null for a withdrawn cover, so its replacement does not count.
    compared_ids = sorted(topic_id for topic_id in new_covers if old_covers.get(topic_id))
    changed_ids = []
    for topic_id in compared_ids:
        old_cover, topic = old_covers[topic_id], corrections_by_topic.get(topic_id, PhotoCorrections())
        if new_covers[topic_id] != old_cover and not (topic.cover or old_cover in topic.bans or old_cover in moved_ids):
            changed_ids.append(topic_id)
    description = f"Covers changed: {len(changed_ids):,}"
    _check_limit(description, changed_ids, len(compared_ids), "max_cover_change", settings.max_cover_change)


def _exclude_names(topic_ids: Collection[str], names: Collection[str]) -> list[str]:
    """Return the `topic_ids` that are none of `names`, and do not extend one as `crane.animal` does."""
    keys = set(map(compute_tag_key, names))
    return sorted(key for key in topic_ids if keys.isdisjoint(map(compute_tag_key, (key, key.partition(".")[0]))))


def _check_limit(description: str, topic_ids: Sequence[str], total_count: int, name: str, limit: float | None) -> None:
    if limit is not None and len(topic_ids) > limit * total_count:
        examples = ", ".join(topic_ids[:MAX_NAMED_TOPICS]) + ", ..." * (len(topic_ids) > MAX_NAMED_TOPICS)
        raise ChangeLimitError(
            f"{description} ({examples}). Of {total_count:,} topics in the last build, that is above nightly.{name} = "
            f"{limit}, so the build stopped. Check the source and the settings, or pass --accept-changes once."
        )
