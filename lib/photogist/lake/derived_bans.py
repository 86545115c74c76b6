"""The rows of `edits` that record a banned photo's near-duplicates, with the ban's `edit_id` as their `value`.

A build finds copies by comparing images with the banned photo, which it cannot do once that has left the source.
"""

from collections.abc import Collection, Sequence

import msgspec

from photogist.edits.records import Edit
from photogist.lake.edit_log import EditRow, convert_to_edits


def delete_rows(rows: Sequence[EditRow], edit_ids: Collection[str]) -> list[EditRow]:
    """Return `rows` without the edits `edit_ids` and the bans derived from them."""
    return [row for row in rows if row["edit_id"] not in edit_ids and _get_parent_id(row) not in edit_ids]


def list_direct_edits(rows: Sequence[EditRow]) -> list[Edit]:
    """Return the edits that an editor sees. A derived ban is one of them only if `forget` erased its parent."""
    edit_ids = {row["edit_id"] for row in rows}
    edits = convert_to_edits([row for row in rows if _get_parent_id(row) not in edit_ids])
    return [
        msgspec.structs.replace(edit, value=None) if edit.action == "ban" and edit.value else edit for edit in edits
    ]


def _get_parent_id(row: EditRow) -> str | None:
    return row["value"] if row["action"] == "ban" else None
