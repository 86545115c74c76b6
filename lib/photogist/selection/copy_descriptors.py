"""The parts of the handcrafted record that survive resizing, recompression and light cropping, as unit vectors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from photogist.array_types import BoolArray, FloatArray
from photogist.features.encoding import LAYOUT_SIZE, RecordArray

# The fractions removed at the left, top, right and bottom. Crops in between match the nearest one.
CROPS = (
    (0, 0, 0, 0),
    (0.05, 0.05, 0.05, 0.05),
    (0.1, 0.1, 0.1, 0.1),
    (0.1, 0.1, 0, 0),
    (0.1, 0, 0, 0.1),
    (0, 0.1, 0.1, 0),
    (0, 0, 0.1, 0.1),
)
MIN_GRAYSCALE_FRACTION = 0.995
MIN_PAGE_FRACTION = 0.75

_GRAY_BINS, _WHITE_BIN = slice(-4, None), -1
_COARSE_TEXTURE_CHANNELS = slice(3, None)  # The finest wavelet level changes with resizing and compression.
_LAYOUT_OFFSET = 8  # An additional constant component, which makes uniform images correlate.
_LAYOUT_CUTOFF_FREQUENCY = 5


@dataclass(frozen=True)
class CopyDescriptors:
    """Each descriptor has the shape of `records`, plus a last axis if it is a vector."""

    records: RecordArray

    @cached_property
    def color(self) -> FloatArray:
        return _normalize_vectors(np.sqrt(self.records["color"], dtype=np.float32))

    @cached_property
    def texture(self) -> FloatArray:
        roots = np.sqrt(self.records["texture"][..., _COARSE_TEXTURE_CHANNELS, :], dtype=np.float32)
        return _normalize_vectors(roots.reshape(*self.records.shape, roots.shape[-2] * roots.shape[-1]))

    @cached_property
    def histograms(self) -> FloatArray:
        """The vectors whose dot product is the mean of the similarities of `color` and `texture`."""
        return np.concatenate([self.color, self.texture], axis=-1) * np.float32(0.5**0.5)

    @cached_property
    def layout(self) -> FloatArray:
        return self._transform_layout(_LAYOUT_TRANSFORMS[:1])[0]

    @cached_property
    def cropped_layouts(self) -> FloatArray:
        """The layout that the image would have after each of `CROPS` but the first, along an additional first axis."""
        return self._transform_layout(_LAYOUT_TRANSFORMS[1:])

    @property
    def is_grayscale(self) -> BoolArray:
        return self.records["color"][..., _GRAY_BINS].sum(axis=-1, dtype=np.float32) > MIN_GRAYSCALE_FRACTION

    @property
    def is_page(self) -> BoolArray:
        """Whether the image is mostly white, as a scanned page is."""
        return self.records["color"][..., _WHITE_BIN] > MIN_PAGE_FRACTION

    def _transform_layout(self, transforms: FloatArray) -> FloatArray:
        vectors = self.records["layout"].reshape(-1, LAYOUT_SIZE**2).astype(np.float32) @ transforms
        vectors[..., 0] = _LAYOUT_OFFSET  # In place of the mean, which the filter removes.
        return _normalize_vectors(vectors).reshape(len(transforms), *self.records.shape, LAYOUT_SIZE**2)


def _normalize_vectors(vectors: FloatArray) -> FloatArray:
    return vectors / np.sqrt(np.vecdot(vectors, vectors)).clip(min=1e-12)[..., None]


def _evaluate_dct_basis(start: float, stop: float) -> FloatArray:
    """Return the orthonormal DCT-II basis (frequency, cell) at the centers of the cells between `start` and `stop`."""
    centers = start + (stop - start) * (np.arange(LAYOUT_SIZE) + 0.5) / LAYOUT_SIZE
    frequencies = np.arange(LAYOUT_SIZE)[:, None]
    return np.cos(np.pi * frequencies * centers) * np.sqrt(np.where(frequencies, 2, 1) / LAYOUT_SIZE)


def _create_layout_transform(left: float, top: float, right: float, bottom: float) -> FloatArray:
    """Return the matrix (64, 64) that crops a layout by interpolation, and yields its band-pass filtered DCT.

    The filter attenuates low frequencies, which any two photos with a sky share, and high ones, which a crop aliases.
    """
    basis = np.kron(_evaluate_dct_basis(0, 1), _evaluate_dct_basis(0, 1))
    cropped_basis = np.kron(_evaluate_dct_basis(top, 1 - bottom), _evaluate_dct_basis(left, 1 - right))
    frequencies = np.hypot(*np.indices((LAYOUT_SIZE, LAYOUT_SIZE))).ravel()
    gains = frequencies * np.exp(-np.square(frequencies / _LAYOUT_CUTOFF_FREQUENCY))
    return (basis.T @ cropped_basis @ basis.T * gains).astype(np.float32)


_LAYOUT_TRANSFORMS = np.stack([_create_layout_transform(*crop) for crop in CROPS])
