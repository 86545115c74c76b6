"""A drawing surface. `x` and `y` are fractions of its width and height; `size` is a fraction of its shorter side."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

from photogist.array_types import FloatArray, PixelArray
from photogist.demo.palettes import Lighting

SUBPIXEL_BITS = 4


class Canvas:
    def __init__(self, width: int, height: int, light: Lighting, rng: np.random.Generator) -> None:
        self.width, self.height, self.short_side = width, height, min(width, height)
        self.light, self.rng = light, rng
        self.pixels: PixelArray = np.zeros((height, width, 3), np.uint8)
        self.x = np.linspace(0, 1, width, dtype=np.float32)[None, :]
        self.y = np.linspace(0, 1, height, dtype=np.float32)[:, None]
        self.tags: list[str] = []  # Tags for the elements drawn so far.

    def sample_uniform(self, low: float, high: float) -> float:
        return float(self.rng.uniform(low, high))

    def sample_bool(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def generate_noise(self, column_count: int, row_count: int, octave_count: int = 4) -> FloatArray:
        """Return fractal noise of about -1 to 1, shape (height, width), from a `row_count` × `column_count` grid."""
        field = np.zeros((row_count, column_count), np.float32)
        for octave in range(octave_count):
            size = column_count << octave, row_count << octave
            field = cv2.resize(field, size, interpolation=cv2.INTER_CUBIC).astype("f")
            field += (2 * self.rng.random(field.shape, np.float32) - 1) * 0.58**octave
        return cv2.resize(field, (self.width, self.height)).astype("f", copy=False)

    def generate_ridge(
        self, base_y: float, amplitude: float, peak_count: int = 3, roughness: float = 0.5
    ) -> FloatArray:
        """Return the y of a random ridge line around `base_y`, shape (1, width)."""
        offsets = np.zeros(self.width)
        for octave in range(6):
            knots = self.rng.uniform(-1, 1, (peak_count << octave) + 1)
            offsets += np.interp(self.x[0], np.linspace(0, 1, len(knots)), knots) * roughness**octave
        blur_width = 1 if roughness > 0.3 else 81
        return cv2.blur((base_y + amplitude * offsets).astype("f")[None], (blur_width, 1)).astype("f")

    def get_depth_below(self, boundary_y: FloatArray | float) -> FloatArray:
        """Return each pixel's distance below `boundary_y` in pixels, which is an antialiased mask when clipped."""
        return (self.y - boundary_y) * self.height

    def paint_gradient(self, colors: Sequence[FloatArray], tone: FloatArray, opacity: FloatArray | float = 1.0) -> None:
        """Map `tone` through the ramp `colors`, and blend it in with `opacity`. Both are clipped to [0, 1]."""
        shape = self.pixels.shape[:2]
        alpha = np.broadcast_to(np.clip(np.asarray(opacity, "f"), 0, 1), shape)
        row_slice = slice(int(alpha.any(axis=1).argmax()), None)
        ramp_indices = np.broadcast_to((tone * 255).clip(0, 255).astype(np.uint8), shape)[row_slice]
        stops = np.linspace(0, 255, len(colors))
        ramp = np.stack([np.interp(range(256), stops, channel) for channel in np.array(colors).T], axis=1)
        layer = cv2.applyColorMap(np.ascontiguousarray(ramp_indices), ramp.clip(0, 255).astype(np.uint8)[:, None])
        weight = np.ascontiguousarray(alpha[row_slice])
        self.pixels[row_slice] = cv2.blendLinear(layer, self.pixels[row_slice], weight, 1 - weight)

    def fill_polygon(self, x: float, y: float, size: float, outline: ArrayLike, color: FloatArray) -> None:
        """Fill the polygon `outline`, whose vertices are offsets from (`x`, `y`) in units of `size`."""
        points = self._to_fixed_point(x, y, size, outline)
        cv2.fillPoly(self.pixels, [points], color.tolist(), cv2.LINE_AA, SUBPIXEL_BITS)

    def draw_polyline(
        self, x: float, y: float, size: float, path: ArrayLike, color: FloatArray, line_width: float = 0
    ) -> None:
        points, thickness = self._to_fixed_point(x, y, size, path), max(1, round(line_width * size * self.short_side))
        cv2.polylines(self.pixels, [points], False, color.tolist(), thickness, cv2.LINE_AA, SUBPIXEL_BITS)

    def draw_circle(self, x: float, y: float, size: float, color: FloatArray) -> None:
        center = self._to_fixed_point(x, y, 0, (0, 0)).tolist()
        radius = round(size * self.short_side * 2**SUBPIXEL_BITS)
        cv2.circle(self.pixels, center, radius, color.tolist(), -1, cv2.LINE_AA, SUBPIXEL_BITS)

    def _to_fixed_point(self, x: float, y: float, size: float, offsets: ArrayLike) -> np.ndarray:
        points = np.asarray(offsets) * (size * self.short_side) + (x * self.width, y * self.height)
        return (points * 2**SUBPIXEL_BITS).astype(np.int32)
