"""The tables of kept, rejected and erased source rows."""

import pyarrow as pa

from photogist.tables.schema import PHOTO_ID, Column, Table

PATH = Column("path", pa.string(), "Path or URI of the image. Null without one.")
CREDIT_COLUMNS = (
    Column("owner", pa.string(), "Photographer or uploader."),
    Column("license", pa.string(), "License."),
    Column("source_url", pa.string(), "URL of the photo's page."),
)
DATE_TAKEN = Column("date_taken", pa.string(), "Local time in ISO 8601. A string, because it has no zone.")
# A map would break set operations in Spark, and copies of `representatives` to CSV or over JDBC.
ATTRIBUTES = Column(
    "attributes", pa.string(), "The columns that `source.attributes` names, as a JSON object of strings. Null if empty."
)

SOURCE_COLUMNS = (
    PHOTO_ID,
    PATH,
    *CREDIT_COLUMNS,
    Column("tags", pa.list_(pa.string()), "Tags as in the source."),
    Column("faves", pa.int64(), "Favorite count. Null is unknown, not zero."),
    Column("views", pa.int64(), "View count."),
    Column("rating", pa.int64(), "Stars, from 1 to 5."),
    DATE_TAKEN,
    Column("latitude", pa.float64(), "Degrees north. Null unless `source.coordinates` is set."),
    Column("longitude", pa.float64(), "Degrees east. Null unless `source.coordinates` is set."),
    Column("context", pa.string(), "Value of the column that `topics.column` names."),
)

PHOTOS = Table(
    name="photos",
    grain="kept photo",
    key=("photo_id",),
    columns=(
        *SOURCE_COLUMNS,
        Column("fingerprint", pa.string(), "Hash of the file's path, size and time. If unchanged, it is not read."),
        Column(
            "digest",
            pa.string(),
            "With `photo_id`, the key into `features` and `thumbnails`. Null without an image, or if "
            "`features.max_images` left it out.",
        ),
        Column("embedding", pa.binary(), "Precomputed embedding, one int8 per dimension. Null if unused."),
        ATTRIBUTES,
    ),
)

REJECTS = Table(
    name="rejects",
    grain="rejected row or image; for operators only",
    key=(),
    columns=(
        PHOTO_ID,
        Column("location", pa.string(), "The file, and the row or member in it."),
        Column("reason", pa.string(), "Reason code; see sources.md."),
        Column("detail", pa.string(), "Human-readable explanation."),
        Column("owner_digest", pa.string(), "Digest of the owner, as in `forgotten`."),
    ),
)

FORGOTTEN = Table(
    name="forgotten",
    grain="erased photo, owner or image. The table belongs to no build, and the first `forget` creates it",
    key=("digest",),
    columns=(
        Column("digest", pa.string(), "Keyed SHA-256 of a photo's id, an owner's name or an image's `digest`."),
        Column("recipe", pa.string(), "For an image, the extractor version of its `digest`."),
    ),
)
