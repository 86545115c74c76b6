"""The tables of extracted features and thumbnails. They are appended to; `photos.digest` selects current rows."""

import pyarrow as pa

from photogist.tables.schema import PHOTO_ID, Column, Table

PROVENANCE_COLUMNS = (
    Column("digest", pa.string(), "Hash of the image bytes and `recipe`. A new digest is decoded again."),
    Column("fingerprint", pa.string(), "Hash of the file's path, size and time when it was read, and `recipe`."),
    Column("recipe", pa.string(), "Extractor version: model and settings."),
)

FEATURES = Table(
    name="features",
    grain="extracted image",
    key=("photo_id", "digest"),
    columns=(
        PHOTO_ID,
        *PROVENANCE_COLUMNS,
        Column("width", pa.int32(), "Upright width in pixels."),
        Column("height", pa.int32(), "Upright height in pixels."),
        Column("byte_count", pa.int64(), "Size of the encoded image."),
        Column("embedding", pa.binary(), "Content embedding, one int8 per dimension. Null if no model ran."),
        Column("look", pa.binary(), "Appearance embedding, one int8 per dimension. Null if no model ran."),
        Column("handmade", pa.binary(), "The papers' handcrafted features, as one packed record; see method.md."),
    ),
)

THUMBNAILS = Table(
    name="thumbnails",
    grain="extracted image",
    key=("photo_id", "digest"),
    columns=(PHOTO_ID, *PROVENANCE_COLUMNS, Column("jpeg", pa.binary(), "A small upright JPEG with no metadata.")),
)
