"""The fields of `PhotoDetails`: attribution, tags and near-duplicates."""

import functools
import re
from collections.abc import Sequence

from photogist.explorer.build_cache import BuildCache
from photogist.explorer.schemas import DuplicatePhoto, PhotoDetails
from photogist.explorer.similarity_index import SimilarityIndex
from photogist.tags.normalization import compute_tag_key
from photogist.tags.stop_tags import BANNED_REASON, get_stop_tag_reason
from photogist.topic_constants import CORPUS_TOPIC

MAX_LISTED_DUPLICATES = 50
# Besides file names and URLs, machine tags include coordinates that have lost their punctuation.
WITHHELD_TAG_REASONS = ("machine tag", BANNED_REASON)


def add_source_fields(cache: BuildCache, photos: Sequence[PhotoDetails]) -> None:
    """Set `owner`, `license`, `source_url` and `tags` on each of `photos`, with a single table scan."""
    photo_ids = [cache.id_mapper.to_photo_id(photo.photo_id) for photo in photos]
    rows = cache.lake.rows("photos", ["photo_id", "owner", "license", "source_url", "tags"], photo_id=set(photo_ids))
    row_by_id = {row["photo_id"]: row for row in rows}
    hidden_topic_ids = cache.lake.get_corrections().hidden
    hidden_tags = [pair.tag for pair in cache.tags.get_value() if pair.topic_id in hidden_topic_ids]
    banned_keys = set(map(compute_tag_key, [*hidden_tags, *cache.banned_tags.get_value()]))

    @functools.cache
    def is_public_tag(tag: str | None) -> bool:
        if tag is None or compute_tag_key(tag) in banned_keys:
            return False
        return get_stop_tag_reason(tag, cache.settings.topics) not in WITHHELD_TAG_REASONS

    for photo, photo_id in zip(photos, photo_ids, strict=True):
        if row := row_by_id.get(photo_id):  # It is missing if it was withdrawn during the request.
            photo.owner, photo.license = row["owner"], row["license"]
            photo.source_url = row["source_url"] if re.match("(?i)https?://", row["source_url"] or "") else None
            photo.tags = list(filter(is_public_tag, row["tags"] or ()))


def add_duplicates(
    cache: BuildCache, photos: Sequence[PhotoDetails], topic: tuple[str, SimilarityIndex] | None = None
) -> None:
    """Set `duplicates` and `duplicate_count` on each of `photos`, leaving out withdrawn and excluded copies.

    A copy opens in `topic`, an id with its index, if it is there, and otherwise in the whole corpus.
    """
    lake, topic_id = cache.lake, topic and topic[0]
    groups, corpus_ids = lake.get_duplicate_groups(), cache.corpus_duplicate_ids.get_value()
    excluded_ids, corpus_excluded_ids = lake.get_excluded_ids(topic_id), lake.get_excluded_ids(CORPUS_TOPIC)
    withdrawn_ids = lake.get_withdrawn_ids()

    @functools.cache
    def find_topic(copy_id: str) -> str | None:
        if copy_id in withdrawn_ids or copy_id in excluded_ids:
            return None
        if topic and topic[1].find_row(copy_id) is not None:
            return topic_id
        return CORPUS_TOPIC if copy_id in corpus_ids and copy_id not in corpus_excluded_ids else None

    for photo in photos:
        photo_id = cache.id_mapper.to_photo_id(photo.photo_id)
        copy_ids = sorted(set(groups.get(photo_id, ())) - {photo_id})
        copies = [(copy_id, copy_topic_id) for copy_id in copy_ids if (copy_topic_id := find_topic(copy_id))]
        photo.duplicate_count = len(copies)
        photo.duplicates = [
            DuplicatePhoto(cache.id_mapper.to_public_id(copy_id), copy_topic_id)
            for copy_id, copy_topic_id in copies[:MAX_LISTED_DUPLICATES]
        ]
