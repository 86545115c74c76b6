"""The table of editors' corrections."""

import pyarrow as pa

from photogist.tables.schema import Column, Table

EDITS = Table(
    name="edits",
    grain="correction that was not undone; for operators only. It belongs to no build, and the first edit creates it",
    key=("edit_id",),
    columns=(
        Column("edit_id", pa.string(), "The id that `photogist edit undo` takes."),
        Column(
            "created_at",
            pa.timestamp("us", "UTC"),
            "The same for all edits of one command. Edits apply in order of this column, then of `edit_id`.",
        ),
        Column(
            "action",
            pa.string(),
            "`pin`, `ban`, `cover`, `add` or `remove` for a photo; `rename`, `merge`, `hide`, `promote` or `approve` "
            "for a topic.",
        ),
        Column("topic_id", pa.string(), "Topic id, or the tag of `promote`. Null if a photo's edit is for all topics."),
        Column("photo_id", pa.string(), "Null for an edit of a topic."),
        Column(
            "value",
            pa.string(),
            "The label of `rename`, or the id of the topic that `merge` adds this one to. For the ban of a "
            "near-duplicate, the `edit_id` of the ban that it follows from.",
        ),
        Column("owner_digest", pa.string(), "Digest of the photo's owner, as in `forgotten`."),
    ),
)
