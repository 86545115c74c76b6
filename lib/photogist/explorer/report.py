"""The build report: a build's counts and its differences from the previous build."""

from collections.abc import Container

from photogist.explorer.schemas import BuildChanges, BuildResponse, BuildTotals, TopicSizeChange
from photogist.lake.builds import Build, UnreadableError, find_previous_build, list_builds
from photogist.lake.diff import compare_builds
from photogist.lake.reader import Lake

MAX_LISTED_TOPICS = 24


def create_build_report(lake: Lake, visible_topic_ids: Container[str]) -> BuildResponse:
    """Return the report for `lake.build`. `changes` is None if the previous build is missing or unreadable.

    Of the build's topics, it names only those in `visible_topic_ids`.
    """
    previous_build = find_previous_build(list_builds(lake.uri), lake.build.build_id)
    if not previous_build:
        return BuildResponse(_get_totals(lake.build), None, None)
    try:
        changes = _compute_changes(Lake(lake.uri, previous_build), lake, visible_topic_ids)
    except UnreadableError:
        changes = None
    return BuildResponse(_get_totals(lake.build), _get_totals(previous_build), changes)


def _get_totals(build: Build) -> BuildTotals:
    rejected_count = sum(build.set_aside.values())
    return BuildTotals(build.build_id, build.counts, build.set_aside, build.seconds, build.kind, rejected_count)


def _compute_changes(previous_lake: Lake, current_lake: Lake, visible_topic_ids: Container[str]) -> BuildChanges:
    diff = compare_builds(previous_lake, current_lake)
    visible_topics = [topic for topic in diff.topics if topic.topic_id in visible_topic_ids]
    added_ids = [topic.topic_id for topic in visible_topics if topic.photos_before is None]
    removed_labels = [topic.label for topic in diff.topics if topic.photos_after is None]
    size_changes = [
        TopicSizeChange(topic.topic_id, topic.photos_before, topic.photos_after)
        for topic in visible_topics
        if topic.photos_before and topic.photos_after and topic.photos_before != topic.photos_after
    ]
    size_changes.sort(key=lambda change: -abs(change.after - change.before))
    return BuildChanges(
        added_count=len(added_ids),
        added=added_ids[:MAX_LISTED_TOPICS],
        removed_count=len(removed_labels),
        removed=removed_labels[:MAX_LISTED_TOPICS],
        resized=size_changes[:MAX_LISTED_TOPICS],
        leading_picks=diff.leading_picks,
        leading_picks_kept=diff.leading_picks_kept,
    )
