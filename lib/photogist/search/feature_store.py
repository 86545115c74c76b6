"""The current features of a build's photos, by row of `PhotoIndex`."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from photogist.array_types import IntArray
from photogist.features.encoding import CLASSIC_RECORD_DTYPE, RecordArray
from photogist.features.feature_set import CLASSIC_SPACE, PRECOMPUTED_SPACE
from photogist.numerics.sorted_lookup import MISSING_ROW
from photogist.numerics.vectors import quantize_rows
from photogist.search.build_reader import BuildReader, stream_table
from photogist.search.photo_index import PhotoIndex
from photogist.search.record_file import RecordFile

NUMERIC_COLUMNS = ("width", "height", "byte_count")
BINARY_COLUMNS = ("embedding", "look", "handmade")
_BATCH_SIZE = 4096


class FeatureStore:
    """Reads `features` once. Afterwards, fetching a photo's features takes one system call, wherever the lake is.

    `photos` must have the column `digest`.
    """

    def __init__(self, reader: BuildReader, photos: PhotoIndex, space: str) -> None:
        self._space = space
        self._features = _copy_current_rows(reader, "features", [*NUMERIC_COLUMNS, *BINARY_COLUMNS], photos)
        is_precomputed = space.startswith(PRECOMPUTED_SPACE)
        self._embeddings = _copy_current_rows(reader, "photos", ["embedding"], photos) if is_precomputed else None
        self.has_features = self._features.get_row_mask()  # False without an image, and beyond `features.max_images`.

    def sample_rows(self, count: int) -> IntArray:
        """Return a reproducible sample of up to `count` rows that have features."""
        rows = np.flatnonzero(self.has_features)
        return np.random.default_rng(0).choice(rows, min(count, len(rows)), replace=False)

    def read_records(self, rows: IntArray) -> RecordArray:
        """Return a structured array with a field for each of `NUMERIC_COLUMNS` and `BINARY_COLUMNS`."""
        return self._features.read_records(rows)

    def iter_blocks(self) -> Iterator[tuple[IntArray, RecordArray]]:
        """Yield the rows and `read_records` of every photo that has features."""
        return self._features.iter_blocks()

    def read_columns(self, rows: IntArray) -> dict[str, pa.Array]:
        """Return the feature columns that `FeatureSet.from_arrow` takes."""
        records = self.read_records(rows)
        matrices = {name: records[name] for name in BINARY_COLUMNS}
        if self._embeddings:
            matrices["embedding"] = self._embeddings.read_records(rows)["embedding"]
        return {name: pa.array(records[name]) for name in NUMERIC_COLUMNS} | {
            name: pa.array([vector.tobytes() or None for vector in matrix], pa.binary())
            for name, matrix in matrices.items()
        }

    def read_similarity_vectors(self, rows: IntArray) -> IntArray:
        """Return int8 vectors (n, d) whose cosines are the similarities of `rows`, of which there must be some.

        They are the embeddings. The classic space has none, and uses color and texture relative to the mean of `rows`.
        """
        batches = (rows[start : start + _BATCH_SIZE] for start in range(0, len(rows), _BATCH_SIZE))
        if self._space != CLASSIC_SPACE:
            file = self._embeddings or self._features
            return np.concatenate([file.read_records(batch)["embedding"].copy() for batch in batches])
        roots = np.concatenate([_compute_root_histograms(self.read_records(batch)) for batch in batches])
        # If all photos are identical, their centered histograms are 0. The constant column keeps their cosine at 1.
        return quantize_rows(np.column_stack([roots - roots.mean(axis=0), np.full(len(rows), 0.01, np.float32)]))


def _copy_current_rows(reader: BuildReader, table_name: str, columns: list[str], photos: PhotoIndex) -> RecordFile:
    """Copy `columns` of the rows whose `digest` is the photo's. Other rows are of an earlier version of its image."""
    file = RecordFile(len(photos))
    for batch in stream_table(reader, table_name, ["photo_id", "digest", *columns]):
        rows = photos.find_rows(batch["photo_id"])
        current_digests = photos.table["digest"].take(pa.array(rows, mask=rows == MISSING_ROW))
        is_current = np.asarray(pc.equal(current_digests, batch["digest"]).fill_null(False))
        current_batch = batch.select(columns) if is_current.all() else batch.select(columns).filter(is_current)
        file.append_batch(rows[is_current], current_batch)
    return file


def _compute_root_histograms(records: RecordArray) -> RecordArray:
    """Concatenate the square roots of the color and texture histograms, each scaled to unit length."""
    handcrafted = np.ascontiguousarray(records["handmade"]).view(CLASSIC_RECORD_DTYPE)[:, 0]
    texture = handcrafted["texture"].astype(np.float32)
    return np.sqrt(np.hstack([handcrafted["color"], texture.reshape(len(records), -1) / texture.shape[1]]))
