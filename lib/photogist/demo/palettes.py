"""Color palettes for times of day and weather."""

from dataclasses import dataclass

import numpy as np

from photogist.array_types import FloatArray


def parse_hex_color(hex_color: str) -> FloatArray:
    """Return `hex_color`, such as "ff8000", as RGB values from 0 to 255."""
    return np.array(list(bytes.fromhex(hex_color)), np.float32)


def blend_colors(start_color: FloatArray, end_color: FloatArray, fraction: float) -> FloatArray:
    return start_color + (end_color - start_color) * np.float32(fraction)


@dataclass(frozen=True)
class Lighting:
    name: str
    zenith: FloatArray
    sky: FloatArray
    horizon: FloatArray
    sun: FloatArray
    white_point: FloatArray

    def get_lit_color(self, hex_color: str) -> FloatArray:
        """Return the color of a `hex_color` surface in direct light."""
        return parse_hex_color(hex_color) * self.white_point / 255

    def get_shaded_color(self, hex_color: str) -> FloatArray:
        """Return the color of a `hex_color` surface that only the sky illuminates."""
        return blend_colors(self.get_lit_color(hex_color) * 0.5, self.zenith, 0.25)


PALETTES = {  # Hex colors of the zenith, sky, horizon, sun and white point.
    "day": (
        "1b5fc1 5aa7e8 d7ecf7 ffffff ffffff",
        "0f7bb5 62c3e3 f1f5e4 fffdf0 fffaea",
        "3557a8 86aee0 e9e6e2 ffffff f4f4ff",
    ),
    "sunrise": (
        "5672b8 e3a9b8 ffe2ae fff6dc f5d2c4",
        "3c7fa6 a9cdc8 ffdf9a fff7d6 ffe2b4",
        "7a6bb5 f0a6a0 ffd9b0 fff1d8 eec0bc",
    ),
    "sunset": (
        "2b2463 c8456b ffb347 fff0b8 b8705c",
        "5a1f3d e2572b ffd35c fff6c8 b86a3c",
        "1d3f6e b9707a ff9d4d ffe9b0 a87462",
        "3a1c71 d76d9c ffc48c fff0d0 b0708c",
    ),
    "night": (
        "050a24 14265c 48619e e8eeff 4a5c96",
        "0d0628 37195e b0527c ffe9e0 5e4a86",
        "02141f 08414f 3a9a8c e6fff4 386a7c",
    ),
    "fog": ("8d949c aeb3b8 cfd1d0 dcdcd8 b0b2b0",),
}


def sample_lighting(name: str, rng: np.random.Generator) -> Lighting:
    """Return a random blend of two palettes from `PALETTES[name]`."""
    base_palette, accent_palette = rng.choice(PALETTES[name], 2)
    fraction = rng.uniform(0, 0.35)
    color_pairs = zip(base_palette.split(), accent_palette.split(), strict=True)
    colors = (blend_colors(parse_hex_color(base), parse_hex_color(accent), fraction) for base, accent in color_pairs)
    return Lighting(name, *colors)
