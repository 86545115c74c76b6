"""The topics that a build withheld because of `topics.require_approval`."""

from typing import Any

from photogist.lake.reader import Lake
from photogist.topic_constants import PENDING_REASON


def list_pending_topics(lake: Lake) -> list[dict[str, Any]]:
    """Return the `topic_id`, `label`, `kind`, `photo_count` and sample `photos` of each, largest first.

    A photo has `photo_id` and `path`. Those that were withdrawn since the build are left out.
    """
    rows = sorted(lake.rows("dropped_tags", reason=PENDING_REASON), key=lambda row: (-row["photo_count"], row["tag"]))
    photo_ids = {photo_id for row in rows for photo_id in row["sample_photo_ids"]}
    photos = lake.rows("photos", ["photo_id", "path"], photo_id=photo_ids) if photo_ids else []
    photos_by_id = {photo["photo_id"]: photo for photo in photos}
    return [
        {"topic_id": row["tag"], "label": row["label"], "kind": row["kind"], "photo_count": row["photo_count"]}
        | {"photos": [photos_by_id[photo_id] for photo_id in row["sample_photo_ids"] if photo_id in photos_by_id]}
        for row in rows
    ]
