"""Matching rows against the table `forgotten`, and removing the values of rows that must not be stored."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from photogist.features.extractor import compute_image_digest
from photogist.images.formats import ImageError
from photogist.lake.erasure import FORGOTTEN_REASON, compute_digest, get_key_id
from photogist.tables import REJECTS


@dataclass(frozen=True)
class Blocklist:
    keys: Sequence[str]  # The first is for new digests.
    entries: DataFrame | None  # The table `forgotten`, if it exists.


def ensure_keyed(key: str, digests: Column) -> Column:
    """Apply `key` to each of `digests` that is unkeyed, as `lake.erasure.compute_digest` does."""
    keyed_digests = F.concat(F.lit(f"{get_key_id(key)}:"), F.sha2(F.concat(F.lit(key), digests), 256))
    return F.when(digests.contains(":"), digests).otherwise(keyed_digests)


def redact_rejected_rows(rows: DataFrame, blocklist: Blocklist) -> DataFrame:
    """Keep only the columns of `rejects` in each rejected row, with `owner_digest` in place of `owner`."""
    is_kept = F.col("reason").isNull()
    redactions = {name: F.when(is_kept, F.col(name)) for name in rows.columns if name not in REJECTS.column_names}
    return rows.withColumns(redactions | {"owner_digest": F.when(~is_kept, _compute_owner_digests(rows, blocklist))})


def redact_forgotten_rows(rows: DataFrame, blocklist: Blocklist) -> DataFrame:
    """Set every column of a forgotten row to null, except `reason`, which becomes `FORGOTTEN_REASON`."""
    if blocklist.entries is None:
        return rows
    is_forgotten = F.col("is_forgotten") | F.col("reason").eqNullSafe(FORGOTTEN_REASON)
    replacements = {name: F.lit(FORGOTTEN_REASON if name == "reason" else None) for name in rows.columns}
    return _match_entries(rows, blocklist).select(
        *(F.when(is_forgotten, value).otherwise(F.col(name)).alias(name) for name, value in replacements.items())
    )


def find_forgotten_ids(photos: DataFrame, blocklist: Blocklist) -> DataFrame:
    """Return the `photo_id` of each of `photos` whose id, owner or image is in `blocklist`."""
    return _match_entries(photos, blocklist).where("is_forgotten").select("photo_id")


def create_content_check(blocklist: Blocklist) -> Callable[[bytes], None] | None:
    """Return a function that rejects the bytes of a forgotten image. It holds one digest per such image."""
    entries = [] if blocklist.entries is None else blocklist.entries.where(F.col("recipe").isNotNull()).collect()
    digests, recipes, keys = {row.digest for row in entries}, {row.recipe for row in entries}, blocklist.keys

    def check_content(data: bytes) -> None:
        # An image's digest depends on the extractor version, which may have changed since the `forget`.
        image_digests = [compute_image_digest(recipe, data) for recipe in recipes]
        if any(compute_digest(key, "image", digest) in digests for key in keys for digest in image_digests):
            raise ImageError(FORGOTTEN_REASON, "")

    return check_content if entries else None


def _match_entries(rows: DataFrame, blocklist: Blocklist) -> DataFrame:
    """Add the column `is_forgotten`, with one broadcast join per kind of digest and key."""
    matches = rows.withColumn("is_forgotten", F.lit(False))
    if blocklist.entries is None:
        return matches
    entries = F.broadcast(blocklist.entries.select(F.col("digest").alias("entry")))
    for digests in _iter_digests(rows, blocklist):
        matches = (
            matches.join(entries, on=digests == F.col("entry"), how="left")
            .withColumn("is_forgotten", F.col("is_forgotten") | F.col("entry").isNotNull())
            .drop("entry")
        )
    return matches


def _iter_digests(rows: DataFrame, blocklist: Blocklist) -> Iterator[Column]:
    yield _compute_owner_digests(rows, blocklist)
    yield from (_compute_digests(key, "owner", "owner") for key in blocklist.keys[1:])
    for key in blocklist.keys:
        yield _compute_digests(key, "photo", "photo_id")
        if "digest" in rows.columns:
            yield _compute_digests(key, "image", "digest")


def _compute_owner_digests(rows: DataFrame, blocklist: Blocklist) -> Column:
    """Return the digest of `owner` under the first key. A row that is already redacted has only `owner_digest`."""
    key = blocklist.keys[0]
    digests = _compute_digests(key, "owner", "owner")
    return F.coalesce(ensure_keyed(key, F.col("owner_digest")), digests) if "owner_digest" in rows.columns else digests


def _compute_digests(key: str, kind: str, column_name: str) -> Column:
    return ensure_keyed(key, F.sha2(F.concat(F.lit(f"{kind}:"), F.col(column_name)), 256))
