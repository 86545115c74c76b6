"""Backgrounds of the synthetic images: sky, terrain and water."""

import cv2
import numpy as np

from photogist.array_types import FloatArray
from photogist.demo.canvas import Canvas
from photogist.demo.palettes import blend_colors


def draw_sky(canvas: Canvas, horizon: float) -> None:
    light = canvas.light
    canvas.paint_gradient([light.zenith, light.sky, light.horizon], canvas.y / horizon)
    is_sun_low = light.name in ("sunset", "sunrise")
    x = canvas.sample_uniform(0.15, 0.85)
    y = horizon * (canvas.sample_uniform(0.62, 0.9) if is_sun_low else canvas.sample_uniform(0.15, 0.45))
    squared_distance = ((canvas.x - x) * canvas.width) ** 2 + ((canvas.y - y) * canvas.height) ** 2
    glow = 1 / (1 + squared_distance / (canvas.short_side * (0.2 if is_sun_low else 0.08)) ** 2)
    if light.name == "night":
        star_indices = canvas.rng.integers(0, (int(canvas.height * horizon), canvas.width), (260, 2)).T
        canvas.pixels[*star_indices] = np.maximum(canvas.pixels[*star_indices], canvas.rng.integers(70, 255, (260, 1)))
    if is_sun_low or (light.name == "night" and canvas.sample_bool(0.6)):
        canvas.paint_gradient([light.horizon, light.sun], glow, glow * 0.85)
        canvas.draw_circle(x, y, canvas.sample_uniform(0.03, 0.06), light.sun)
        canvas.tags.append("sun" if is_sun_low else "moon")
    if light.name != "night" and canvas.sample_bool(0.7):
        cloud_density = canvas.generate_noise(3, int(canvas.rng.integers(7, 15)), 5) - canvas.sample_uniform(0, 0.4)
        colors = [light.sun, blend_colors(light.horizon, light.sun, 0.3), light.sky]
        canvas.paint_gradient(colors, cloud_density * 1.1, (cloud_density * 1.6).clip(0, 0.8))
        canvas.tags.append("clouds")


def draw_hills(
    canvas: Canvas, far_y: float, near_y: float, layer_count: int, hex_color: str, amplitude: float, roughness: float
) -> FloatArray:
    """Draw `layer_count` ridges from `far_y` to `near_y`, fading with distance. Return the nearest ridge line."""
    light, texture = canvas.light, canvas.generate_noise(14, 10) * 0.12
    haze_color, lit_color = blend_colors(light.sky, light.horizon, 0.3), light.get_lit_color(hex_color)
    for layer_number, base_y in enumerate(np.linspace(far_y, near_y, layer_count).tolist(), 1):
        ridge = canvas.generate_ridge(base_y, amplitude, 3, roughness)
        top_color = blend_colors(haze_color, light.get_shaded_color(hex_color), layer_number / layer_count)
        bottom_color = blend_colors(top_color, light.horizon, 0.5) if layer_number < layer_count else lit_color
        tone = (canvas.y - ridge) * 3 + texture
        canvas.paint_gradient([top_color, bottom_color], tone, canvas.get_depth_below(ridge))
    return ridge


def draw_peaks(canvas: Canvas, base_y: float, snow_fraction: float) -> None:
    """Draw mountains at `base_y` with a lit and a shaded side, and snow on the top `snow_fraction` of their height."""
    light, ridge = canvas.light, canvas.generate_ridge(base_y, 0.04, 8, 0.55)
    for _ in range(3):
        summit = canvas.generate_ridge(base_y - canvas.sample_uniform(0.15, 0.36), 0.025, 12)
        flanks = abs(canvas.x - canvas.sample_uniform(0.1, 0.9)) * canvas.sample_uniform(0.6, 1)
        ridge = np.minimum(ridge, summit + flanks)
    rock_noise = canvas.generate_noise(12, 6, 5)
    slope = np.gradient(cv2.blur(ridge, (15, 1))[0]) * canvas.width
    warped_x = (canvas.x + rock_noise * (canvas.y - ridge) * 0.3).clip(0, 1)
    brightness = 0.5 + 0.4 * slope[(warped_x * (canvas.width - 1)).astype(np.int32)] + 0.25 * rock_noise
    rock_alpha, relative_y = canvas.get_depth_below(ridge), (canvas.y - ridge.min()) / (base_y - ridge.min() + 0.1)
    canvas.paint_gradient([light.get_shaded_color("5a5a6e"), light.get_lit_color("a08c80")], brightness, rock_alpha)
    snow_alpha = np.minimum(rock_alpha, (snow_fraction - relative_y + rock_noise * 0.25) * 14)
    shaded_snow = blend_colors(light.get_shaded_color("ffffff"), light.sky, 0.4)
    canvas.paint_gradient([shaded_snow, blend_colors(light.white_point, light.sun, 0.6)], brightness, snow_alpha)
    haze_alpha = np.minimum(rock_alpha, (relative_y - 0.5).clip(0, 0.6))
    canvas.paint_gradient([light.sky, light.horizon], relative_y, haze_alpha)


def draw_water(canvas: Canvas, horizon: float, hex_color: str, smoothness: float) -> None:
    """Draw a rippled reflection below `horizon`. A higher `smoothness` shows less of `hex_color`."""
    depth = ((canvas.y - horizon) / (1 - horizon)).clip(0, 1)
    ripples = canvas.generate_noise(9, 70, 3)
    displacement = ripples * (depth + 0.25) * (1.15 - smoothness)
    map_x = (canvas.x + displacement * 0.04) * canvas.width
    map_y = (2 * horizon - canvas.y - abs(displacement) * 0.1) * canvas.height - 2
    reflection = cv2.remap(canvas.pixels, map_x, map_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    horizon_row = int(horizon * canvas.height)
    canvas.pixels[horizon_row:] = reflection[horizon_row:]
    alpha = canvas.get_depth_below(horizon).clip(0, 1) * (0.8 - 0.6 * smoothness + ripples * 0.13)
    colors = [canvas.light.get_shaded_color(hex_color), canvas.light.get_lit_color(hex_color)]
    canvas.paint_gradient(colors, depth * 1.4 + ripples * 0.2, alpha)
    canvas.tags += ["water", "reflection"] if smoothness > 0.6 else ["water"]


def draw_sand(canvas: Canvas, base_y: float) -> None:
    """Draw a shore at `base_y`, with a line of foam."""
    shoreline = canvas.generate_ridge(base_y, 0.04, 3, 0.25) + (canvas.x - 0.5) * canvas.sample_uniform(-0.25, 0.25)
    foam_noise = canvas.generate_noise(24, 50, 3)
    foam_alpha = (1.1 - abs(canvas.y - shoreline + 0.015) * 26) * (0.9 + foam_noise * 0.6)
    canvas.paint_gradient([canvas.light.white_point, canvas.light.sun], foam_noise, foam_alpha)
    colors = [canvas.light.get_lit_color("b99d72"), canvas.light.get_lit_color("f6e3b8")]
    tone = (canvas.y - shoreline) * 9 + foam_noise * 0.15
    canvas.paint_gradient(colors, tone, canvas.get_depth_below(shoreline) / 4)


def draw_dunes(canvas: Canvas, far_y: float, hex_color: str) -> None:
    ripples = np.sin(canvas.y * 260 + canvas.generate_noise(6, 6, 3) * 7) * canvas.y * 0.06
    for base_y in np.linspace(far_y, 0.88, 4).tolist():
        crest_x = canvas.sample_uniform(0.1, 0.9)
        ridge = canvas.generate_ridge(base_y - 0.07, 0.03, 2, 0.2)
        ridge = ridge + np.hypot(canvas.x - crest_x, 0.03) * canvas.sample_uniform(0.15, 0.3)
        depth = canvas.y - ridge
        shadow = ((canvas.x - crest_x - np.sin(depth * 16) * 0.07) * 60).clip(0, 1)
        lit_color = blend_colors(canvas.light.get_lit_color(hex_color), canvas.light.horizon, 0.9 - base_y)
        tone = 1 - depth * 1.5 - shadow * (0.75 - depth * 2) + ripples
        canvas.paint_gradient(
            [canvas.light.get_shaded_color(hex_color), lit_color], tone, canvas.get_depth_below(ridge)
        )
