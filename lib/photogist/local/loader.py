"""Reads a source and extracts its features in this process."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import msgspec
import numpy as np
import pyarrow as pa

from photogist.errors import PhotogistError, UsageError
from photogist.features.extractor import choose_extractor_version
from photogist.features.feature_set import FeatureSet
from photogist.features.precomputed import (
    NO_EMBEDDING_DETAIL,
    NO_EMBEDDING_REASON,
    choose_embedding_dimension,
    get_required_dimension,
)
from photogist.local.extraction import FeatureRow, extract_features
from photogist.local.feature_cache import FeatureCache
from photogist.scoring.engagement import COUNT_SIGNALS, choose_signal, count_award_tags
from photogist.settings import Settings
from photogist.sources import Source, open_source
from photogist.sources.rows import ROW_SCHEMA, PhotoRow
from photogist.sources.source import read_photo_rows

MAX_IMAGE_COUNT = 2_000_000
SIGNAL_GETTERS: dict[str, Callable[[PhotoRow], int | None]] = {
    "faves": lambda row: row.faves,
    "rating": lambda row: row.rating,
    "views": lambda row: row.views,
}
_FEATURE_SET_SCHEMA = pa.schema(
    {name: ROW_SCHEMA.field(name).type for name in ("photo_id", "owner", "tags", "date_taken", "location_key")}
    | dict.fromkeys(("signal", "width", "height", "byte_count"), pa.int64())
    | dict.fromkeys(("embedding", "look", "handmade"), pa.large_binary())
)


@dataclass(frozen=True)
class LocalDataset:
    photos: FeatureSet  # The photos that have an image.
    rows: dict[str, PhotoRow]  # By photo id, every row that was not rejected, with or without an image.
    rejected_rows: list[PhotoRow]
    signal: str | None
    signal_values: dict[str, int]  # By photo id, for the `rows` whose value is known.

    @property
    def threshold(self) -> float | None:
        return compute_threshold(self.signal_values.values())


def load_dataset(source: str, settings: Settings) -> LocalDataset:
    """Read `source`, and extract the features of all its images without the feature cache."""
    return create_dataset(source, read_rows(source, settings), settings, cache=None)


def read_rows(source: str, settings: Settings) -> list[PhotoRow]:
    """Return all rows of `source`. Raise `UsageError` if it lists no image or over `MAX_IMAGE_COUNT`."""
    rows = list(read_photo_rows(open_local_source(source, settings), max_image_count=MAX_IMAGE_COUNT))
    image_count = len(get_image_rows(rows))
    if image_count > MAX_IMAGE_COUNT:  # A joined source can add images after the check of `read_photo_rows`.
        raise UsageError(f"{source} has over {MAX_IMAGE_COUNT:,} images, too many for memory. Use `photogist build`.")
    if not image_count:
        raise _create_no_images_error(source, rows)
    return rows


def open_local_source(source: str, settings: Settings, context_column: str | None = None) -> Source:
    """Open `source`, with `context_column` as each row's `context`. It need not have the columns of a build."""
    topic_settings = msgspec.structs.replace(settings.topics, column=context_column)
    source_settings = msgspec.structs.replace(settings.source, attributes=())
    return open_source(source, msgspec.structs.replace(settings, topics=topic_settings, source=source_settings))


def get_image_rows(rows: Iterable[PhotoRow]) -> list[PhotoRow]:
    return [row for row in rows if row.path and not row.reason]


def create_dataset(
    source: str, rows: Sequence[PhotoRow], settings: Settings, cache: FeatureCache | None
) -> LocalDataset:
    """Extract the features of `rows`, and reject those with an unusable image. Raise `UsageError` if all have one."""
    space, feature_rows = _extract_feature_rows(get_image_rows(rows), settings, cache)
    if not feature_rows:
        raise _create_no_images_error(source, rows)
    rows_by_id = {str(row.photo_id): row for row in rows if not row.reason}
    signal, signal_values = _compute_signal(rows_by_id, settings)
    return LocalDataset(
        photos=_create_feature_set(space, feature_rows, signal_values, settings.seed),
        rows=rows_by_id,
        rejected_rows=[row for row in rows if row.reason],
        signal=signal,
        signal_values=signal_values,
    )


def encode_photos(
    dataset: LocalDataset, photo_ids: Iterable[str], settings: Settings, cache: FeatureCache | None
) -> FeatureSet:
    """Return the features of `photo_ids` under `settings`, which can name another encoder than that of `dataset`."""
    rows = [dataset.rows[photo_id] for photo_id in photo_ids]
    space, feature_rows = _extract_feature_rows(rows, settings, cache)
    if rejected_row := next((row for row in rows if row.reason), None):
        raise PhotogistError(
            f"{rejected_row.path} became {rejected_row.reason} during the run: {rejected_row.detail}. Run it again."
        )
    return _create_feature_set(space, feature_rows, dataset.signal_values, settings.seed)


def compute_threshold(signal_values: Collection[int]) -> float | None:
    """Return the engagement threshold, the mean of `signal_values`, or None if there are none.

    As in a build, pass the values of all the collection's rows, including those without an image.
    """
    return float(np.mean(list(signal_values))) if signal_values else None


def _compute_signal(rows_by_id: Mapping[str, PhotoRow], settings: Settings) -> tuple[str | None, dict[str, int]]:
    """Return the engagement signal's name and its known values by photo id, or `(None, {})` if none is above 0."""
    rows = rows_by_id.values()
    positive_counts = {name: sum(map(bool, map(SIGNAL_GETTERS[name], rows))) for name in COUNT_SIGNALS}
    signal = choose_signal(positive_counts, settings)
    if signal is None:
        return None, {}
    if signal == "awards":
        values = count_award_tags([row.tags for row in rows], settings)
    else:
        values = list(map(SIGNAL_GETTERS[signal], rows))
    values_by_id = {photo_id: value for photo_id, value in zip(rows_by_id, values, strict=True) if value is not None}
    return (signal, values_by_id) if any(values) else (None, {})


def _extract_feature_rows(
    rows: Iterable[PhotoRow], settings: Settings, cache: FeatureCache | None
) -> tuple[str, list[tuple[PhotoRow, FeatureRow]]]:
    """Return the feature space and the usable images of `rows`, and set `reason` and `detail` on the other rows."""
    rows = sorted(rows, key=lambda row: row.path or "")  # Sorted paths read a container sequentially.
    dimension_counts = Counter(len(row.embedding) for row in rows if row.embedding)
    version = choose_extractor_version(settings, choose_embedding_dimension(dimension_counts))
    dimension, feature_rows = get_required_dimension(version.space), []
    for row, feature_row in zip(rows, extract_features(rows, version, settings, cache), strict=True):
        if "reason" in feature_row:
            row.reason, row.detail = feature_row["reason"], feature_row["detail"]
        elif dimension and len(row.embedding or b"") != dimension:
            row.reason, row.detail = NO_EMBEDDING_REASON, NO_EMBEDDING_DETAIL
        else:
            feature_rows.append((row, feature_row | {"embedding": row.embedding} if dimension else feature_row))
    return version.space, feature_rows


def _create_feature_set(
    space: str, feature_rows: Sequence[tuple[PhotoRow, FeatureRow]], signal_values: Mapping[str, int], seed: int
) -> FeatureSet:
    records = [
        msgspec.structs.asdict(row) | feature_row | {"signal": signal_values.get(str(row.photo_id))}
        for row, feature_row in feature_rows
    ]
    return FeatureSet.from_arrow(space, pa.Table.from_pylist(records, _FEATURE_SET_SCHEMA), seed)


def _create_no_images_error(source: str, rows: Sequence[PhotoRow]) -> UsageError:
    rejected_counts = Counter(row.reason for row in rows if row.reason)
    details = "".join(f", {row_count:,} rejected as {reason}" for reason, row_count in rejected_counts.most_common())
    return UsageError(f"{source} has no usable images to pick from: {len(rows):,} rows read{details}.")
