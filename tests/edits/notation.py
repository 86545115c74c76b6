"""Edits written as `ACTION TOPIC [PHOTO or VALUE]`, where the topic `*` is every topic."""

from datetime import UTC, datetime
from typing import get_args

from hypothesis import strategies as st

from photogist.edits.corrections import fold_edits
from photogist.edits.records import Edit, PhotoAction

PHOTO_ACTIONS = get_args(PhotoAction.__value__)
TOPIC_IDS, PHOTO_IDS = ("a", "b", "_all", "_rest"), ("0", "1", "2")
PHOTO_EDITS = st.lists(st.tuples(*map(st.sampled_from, (PHOTO_ACTIONS, (*TOPIC_IDS, "*"), PHOTO_IDS))).map(" ".join))


def parse_edit(line):
    action, topic_id, argument = [*line.split(), None][:3]
    arguments = (argument, None) if action in PHOTO_ACTIONS else (None, argument)
    return Edit(line, datetime(2020, 1, 1, tzinfo=UTC), action, None if topic_id == "*" else topic_id, *arguments)


def fold_lines(*lines, settings=None):
    return fold_edits(map(parse_edit, lines), settings)
