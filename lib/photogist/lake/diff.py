"""The differences between two builds. The fields of both classes are the keys of `photogist diff --json`."""

from dataclasses import dataclass
from typing import Any

from photogist.lake.reader import Lake
from photogist.settings.changes import diff_settings

DEFAULT_PICK_COUNT = 10
COMPARED_COUNTS = ("read", "kept", "pictures", "topics", "picks")


@dataclass(frozen=True)
class TopicDiff:
    topic_id: str
    label: str
    photos_before: int | None  # None for an added topic.
    photos_after: int | None  # None for a removed topic.
    picks_in: list[str]  # Among the compared picks, in order of rank.
    picks_out: list[str]


@dataclass(frozen=True)
class BuildDiff:
    before: str
    after: str
    counts: dict[str, tuple[int, int]]  # This and the next two hold only the keys whose values differ.
    set_aside: dict[str, tuple[int, int]]
    settings: dict[str, tuple[Any, Any]]
    topics: list[TopicDiff]  # Most interesting first, then the removed topics.
    leading_picks: int  # The compared picks of the topics that both builds have.
    leading_picks_kept: int


def compare_builds(before: Lake, after: Lake, pick_count: int = DEFAULT_PICK_COUNT) -> BuildDiff:
    """Compare the topics and the first `pick_count` picks of each. The cost does not depend on the photo count."""
    lakes = (before, after)
    old_topics, new_topics = ({topic["topic_id"]: topic for topic in lake.list_built_topics()} for lake in lakes)
    old_picks, new_picks = _read_top_picks(before, pick_count), _read_top_picks(after, pick_count)
    topic_diffs, compared_count, unchanged_count = [], 0, 0
    for topic_id, topic in (new_topics | old_topics | new_topics).items():
        old_ids, new_ids = old_picks.get(topic_id, []), new_picks.get(topic_id, [])
        added_ids = [photo_id for photo_id in new_ids if photo_id not in old_ids]
        removed_ids = [photo_id for photo_id in old_ids if photo_id not in new_ids]
        old_size, new_size = (topics.get(topic_id, {}).get("photo_count") for topics in (old_topics, new_topics))
        if added_ids or removed_ids or old_size != new_size:
            topic_diffs.append(TopicDiff(topic_id, topic["label"], old_size, new_size, added_ids, removed_ids))
        if topic_id in old_topics:
            compared_count += len(new_ids)
            unchanged_count += len(new_ids) - len(added_ids)
    count_diffs = _diff_counts(before.build.counts, after.build.counts)
    return BuildDiff(
        before=before.build.build_id,
        after=after.build.build_id,
        counts={name: count_diffs[name] for name in COMPARED_COUNTS if name in count_diffs},
        set_aside=_diff_counts(before.build.set_aside, after.build.set_aside),
        settings=diff_settings(before.build.settings, after.build.settings),
        topics=topic_diffs,
        leading_picks=compared_count,
        leading_picks_kept=unchanged_count,
    )


def _read_top_picks(lake: Lake, pick_count: int) -> dict[str, list[str]]:
    """Return the photo ids of the first `pick_count` picks, by topic id."""
    picks: dict[str, list[str]] = {}
    rows = lake.rows("representatives", ["topic_id", "rank", "photo_id"], rank=range(1, pick_count + 1))
    for row in sorted(rows, key=lambda row: row["rank"]):
        picks.setdefault(row["topic_id"], []).append(row["photo_id"])
    return picks


def _diff_counts(old: dict[str, int], new: dict[str, int]) -> dict[str, tuple[int, int]]:
    """Return the old and the new count of each key where they differ. A missing key counts as 0."""
    count_pairs = {key: (old.get(key, 0), new.get(key, 0)) for key in sorted(old | new)}
    return {key: pair for key, pair in count_pairs.items() if pair[0] != pair[1]}
