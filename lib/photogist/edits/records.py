"""One correction, as the table `edits` stores it."""

from datetime import datetime
from typing import Literal, get_args

import msgspec

type PhotoAction = Literal["pin", "ban", "cover", "add", "remove"]
type TopicAction = Literal["rename", "merge", "hide", "promote", "approve"]

PHOTO_ACTIONS: tuple[str, ...] = get_args(PhotoAction.__value__)
TOPIC_ACTIONS: tuple[str, ...] = get_args(TopicAction.__value__)

PINNED_REASON = "Pinned by an editor."  # The `reason` of a pinned pick.


class Edit(msgspec.Struct, frozen=True):
    """Of two edits that contradict each other, the later one applies."""

    edit_id: str
    created_at: datetime
    action: PhotoAction | TopicAction
    topic_id: str | None  # None applies a photo action to every topic.
    photo_id: str | None  # None for a topic action. In a listing, also for a photo that the current build lacks.
    value: str | None = None  # The label of `rename`, or the id of the topic that `merge` adds `topic_id` to.
