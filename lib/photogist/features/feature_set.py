"""A columnar batch of photos and their features: the input of every algorithm after extraction."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from photogist.array_types import BoolArray, FloatArray, IntArray
from photogist.features.encoding import CLASSIC_RECORD_DTYPE, RECORD_DTYPE, RecordArray
from photogist.numerics.columns import read_vectors
from photogist.photo_ids import expand_id_forms

# A feature space identifies the encoder of the vectors, so that a model is never applied to another encoder's output.
CLASSIC_SPACE, PRECOMPUTED_SPACE, MODEL_SPACE = "classic", "own", "dinov2"

INPUT_COLUMNS = (
    "photo_id",
    "owner",
    "tags",
    "signal",
    "width",
    "height",
    "byte_count",
    "embedding",
    "look",
    "handmade",
)
OPTIONAL_COLUMNS = ("date_taken", "location_key")  # An absent column is read as null.

_TAGS_TYPE = pa.list_(pa.string())


class TagLists:
    """The tags of each photo. Indexing copies only row numbers, and strings are decoded on the first iteration."""

    def __init__(self, column: pa.ChunkedArray, row_indices: IntArray) -> None:
        self._column, self._row_indices = column, row_indices

    @classmethod
    def from_lists(cls, tag_lists: Iterable[Sequence[str]]) -> TagLists:
        column = pa.chunked_array([list(tag_lists)], _TAGS_TYPE)
        return cls(column, np.arange(len(column)))

    def __len__(self) -> int:
        return len(self._row_indices)

    def __getitem__(self, row_indices: Any) -> TagLists:
        return TagLists(self._column, self._row_indices[row_indices])

    def __iter__(self) -> Iterator[list[str]]:
        return iter(self._lists)

    def count_tags(self) -> IntArray:
        return pc.list_value_length(self._column.take(self._row_indices)).fill_null(0).to_numpy()

    def join_tags(self) -> list[str]:
        """Return each photo's tags joined by spaces, which is faster than decoding them."""
        return pc.binary_join(self._column.take(self._row_indices), " ").fill_null("").to_pylist()

    @cached_property
    def _lists(self) -> list[list[str]]:
        return [tags or [] for tags in self._column.take(self._row_indices).to_pylist()]


@dataclass(frozen=True)
class FeatureSet:
    """Every array has one row per photo, sorted by `compute_sample_hash`, so any prefix is a stable random sample."""

    space: str
    photo_ids: NDArray[np.object_]
    owners: IntArray  # Integer codes. Each photo with a null owner has a unique code.
    tags: TagLists
    signal: FloatArray  # The engagement signal, such as faves. NaN is unknown.
    pixel_counts: IntArray
    byte_counts: IntArray
    embedding: IntArray  # (n, d) int8; d = 0 in the classic space.
    appearance: IntArray  # (n, d) int8; d = 0 outside the model's space.
    handcrafted: RecordArray
    capture_times: FloatArray  # Local time, in seconds since 1970. NaN is unknown.
    location_keys: FloatArray  # Equal for photos in one grid cell. NaN is unknown.

    @classmethod
    def from_arrow(cls, space: str, table: pa.Table, seed: int) -> FeatureSet:
        """Build a feature set from `table`, which has `INPUT_COLUMNS` and any `OPTIONAL_COLUMNS`, in any row order.

        `tags` is a list of strings, and `date_taken` is ISO 8601 without a zone.
        """
        photo_ids = table["photo_id"].to_numpy()
        hashes = np.fromiter((compute_sample_hash(photo_id, seed) for photo_id in photo_ids), np.int64, len(table))
        sort_keys = pa.table({"hash": hashes, "photo_id": table["photo_id"]})
        order = pc.sort_indices(sort_keys, [("hash", "ascending"), ("photo_id", "ascending")]).to_numpy().astype(int)
        record_dtype = CLASSIC_RECORD_DTYPE if space == CLASSIC_SPACE else RECORD_DTYPE

        def read_numbers(name: str, *casts: pa.DataType) -> FloatArray:
            column = table[name] if name in table.column_names else pa.chunked_array([pa.nulls(len(table))])
            for data_type in (*casts, pa.float64()):
                column = column.cast(data_type)
            return column.to_numpy()[order]

        return cls(
            space=space,
            photo_ids=photo_ids[order],
            owners=_encode_owners(table["owner"].take(order)),
            tags=TagLists(table["tags"].cast(_TAGS_TYPE), order),
            signal=read_numbers("signal"),
            pixel_counts=(read_numbers("width") * read_numbers("height")).astype(np.int64),
            byte_counts=read_numbers("byte_count").astype(np.int64),
            embedding=read_vectors(table["embedding"].take(order)),
            appearance=read_vectors(table["look"].take(order)),
            handcrafted=read_vectors(table["handmade"].take(order)).reshape(-1).view(record_dtype),
            capture_times=read_numbers("date_taken", pa.timestamp("s"), pa.int64()),
            location_keys=read_numbers("location_key"),
        )

    def __len__(self) -> int:
        return len(self.photo_ids)

    def match_ids(self, photo_ids: Sequence[str]) -> BoolArray:
        """Return the mask of the photos whose id is any Unicode form of one of `photo_ids`."""
        if not photo_ids:
            return np.zeros(len(self), bool)
        return np.fromiter(map(frozenset(expand_id_forms(photo_ids)).__contains__, self.photo_ids), bool, len(self))

    def __getitem__(self, row_indices: Any) -> FeatureSet:
        return FeatureSet(
            space=self.space,
            photo_ids=self.photo_ids[row_indices],
            owners=self.owners[row_indices],
            tags=self.tags[row_indices],
            signal=self.signal[row_indices],
            pixel_counts=self.pixel_counts[row_indices],
            byte_counts=self.byte_counts[row_indices],
            embedding=self.embedding[row_indices],
            appearance=self.appearance[row_indices],
            handcrafted=self.handcrafted[row_indices],
            capture_times=self.capture_times[row_indices],
            location_keys=self.location_keys[row_indices],
        )


def compute_sample_hash(photo_id: str, seed: int) -> int:
    """Return the sampling key of `photo_id`. It equals Spark's `crc32`, and does not depend on the other photos."""
    return zlib.crc32(f"{photo_id}:{seed}".encode())


def _encode_owners(owners: pa.ChunkedArray) -> IntArray:
    """Return an integer code per row of `owners`. Each null or empty owner gets a code of its own."""
    names = owners.cast(pa.string()).fill_null("").combine_chunks()
    codes = names.dictionary_encode().indices.to_numpy()
    return np.where(pc.binary_length(names).to_numpy() > 0, codes, len(names) + np.arange(len(names)))
