"""Applies the photo edits to the memberships of the photos that they name. This module runs on the driver."""

from collections import defaultdict
from collections.abc import Collection, Set
from typing import NamedTuple

from photogist.edits.corrections import Copies, Corrections, PhotoCorrections
from photogist.topic_constants import CORPUS_TOPIC, MANUAL_ORIGIN, REST_TOPIC


class Membership(NamedTuple):
    topic_id: str
    photo_id: str
    origin: str | None


def correct_memberships(
    rows: Collection[Membership], topic_ids: Set[str], corrections: Corrections, copies: Copies, image_ids: Set[str]
) -> tuple[set[Membership], dict[str, PhotoCorrections]]:
    """Return `rows` with photos added and removed, and the corrections of each topic's members, for those with any.

    `rows` has all memberships of the edited photos and of their `copies`. It may come from an earlier build, whose
    manual rows are discarded. A photo that it lacks, such as a withdrawn one, joins no topic. `topic_ids` are the
    published topics, and `image_ids` the edited photos that have features, which a cover needs.
    """
    photo_ids = {row.photo_id for row in rows}
    origins = defaultdict[str, dict[str, str | None]](dict)  # By topic id and photo id.
    for topic_id, photo_id, origin in rows:
        if origin != MANUAL_ORIGIN and topic_id != REST_TOPIC:
            origins[topic_id][photo_id] = origin
    edited_ids = corrections.edited_topic_ids | {CORPUS_TOPIC}
    shared_corrections = corrections.get_photo_corrections(None, copies)
    corrections_by_topic = {
        topic_id: corrections.get_photo_corrections(topic_id, copies) if topic_id in edited_ids else shared_corrections
        for topic_id in topic_ids | {REST_TOPIC}
    }
    subject_ids = topic_ids - {CORPUS_TOPIC, REST_TOPIC}
    for topic_id in subject_ids:
        topic, members = corrections_by_topic[topic_id], origins[topic_id]
        members = {photo_id: origin for photo_id, origin in members.items() if photo_id not in topic.removed}
        origins[topic_id] = dict.fromkeys(topic.added & photo_ids, MANUAL_ORIGIN) | members
    if subject_ids:
        unassigned_ids = photo_ids.difference(*(origins[topic_id] for topic_id in subject_ids))
        added_ids = corrections_by_topic[REST_TOPIC].added & photo_ids
        origins[REST_TOPIC] = dict.fromkeys(added_ids, MANUAL_ORIGIN) | dict.fromkeys(unassigned_ids)
    member_corrections = {
        topic_id: _restrict_corrections(corrections_by_topic[topic_id], members.keys(), image_ids)
        for topic_id, members in origins.items()
        if members
    }
    return (
        {Membership(topic_id, *item) for topic_id, members in origins.items() for item in members.items()},
        {topic_id: topic for topic_id, topic in member_corrections.items() if topic != PhotoCorrections()},
    )


def _restrict_corrections(corrections: PhotoCorrections, member_ids: Set[str], image_ids: Set[str]) -> PhotoCorrections:
    """Keep only what a topic's summary depends on, so that an edit of any other photo leaves it as it is."""
    return PhotoCorrections(
        pins=tuple(photo_id for photo_id in corrections.pins if photo_id in member_ids),
        bans=frozenset(photo_id for photo_id in member_ids if photo_id in corrections.bans),
        cover=corrections.cover if corrections.cover in member_ids and corrections.cover in image_ids else None,
        added=frozenset(photo_id for photo_id in member_ids if photo_id in corrections.added),
    )
