"""Foreground objects of the synthetic images."""

import numpy as np

from photogist.array_types import FloatArray
from photogist.demo.canvas import Canvas
from photogist.demo.palettes import blend_colors, parse_hex_color

BRIGHT_COLORS = ("e63946", "ffb703", "fb8500", "219ebc", "8338ec", "06d6a0", "fff3e0", "ff5d8f", "1d4ed8")


def draw_pine(canvas: Canvas, x: float, y: float, size: float, color: FloatArray) -> None:
    y_offsets = np.linspace(0, 1, 22)
    half_widths = y_offsets * np.tile([0.09, 0.24], 11) * canvas.rng.uniform(0.75, 1.2, (2, 22))
    outline = np.column_stack([np.r_[half_widths[0], -half_widths[1][::-1]], np.r_[y_offsets, y_offsets[::-1]] - 1.05])
    canvas.draw_polyline(x, y, size, [(0, 0.03), (0, -0.2)], color * 0.6, 0.025)
    canvas.fill_polygon(x, y, size, outline, color)


def draw_palm(canvas: Canvas, x: float, y: float, size: float) -> None:
    t, tilt = np.linspace(0, 1, 28), canvas.sample_uniform(0.1, 0.4) * np.sign(0.5 - x)
    trunk = np.column_stack([tilt * t**2, -t])
    canvas.draw_polyline(x, y, size, trunk, canvas.light.get_lit_color("4a3524") * 0.7, 0.028)
    for angle in np.linspace(-0.4, 3.5, 10) + canvas.rng.normal(0, 0.12, 10):
        midrib = np.column_stack([tilt + np.cos(angle) * t * 0.4, t**2 * 0.2 - np.sin(angle) * t * 0.36 - 1])
        leaf_edge = midrib + np.outer(np.sin(t * np.pi) * np.tile([0.015, 0.09], 14), (0.2 * np.cos(angle), 1))
        color = canvas.light.get_lit_color("2c6b2a") * canvas.sample_uniform(0.4, 0.9)
        canvas.fill_polygon(x, y, size, np.r_[midrib, leaf_edge[::-1]], color)


def draw_cactus(canvas: Canvas, x: float, y: float, size: float) -> None:
    left_y, right_y = canvas.sample_uniform(-0.5, -0.3), canvas.sample_uniform(-0.6, -0.35)
    branches = [[(0, 0), (0, -1)]] + [
        [(0, branch_y), (side * 0.15, branch_y), (side * 0.2, branch_y - 0.06), (side * 0.2, branch_y - 0.3)]
        for side, branch_y in ((-1, left_y), (1, right_y))
    ]
    for hex_color, thickness in (("23401f", 0.1), ("3f6b35", 0.05)):
        for branch in branches:
            canvas.draw_polyline(x, y, size, branch, canvas.light.get_lit_color(hex_color), thickness)


def draw_bird(canvas: Canvas, x: float, y: float, size: float) -> None:
    wingtip_y = canvas.sample_uniform(-0.5, 0.1)
    wings = [(-1, wingtip_y), (-0.45, -0.35), (0, 0), (0.45, -0.35), (1, wingtip_y)]
    canvas.draw_polyline(x, y, size, wings, canvas.light.zenith * 0.25)


def draw_balloon(canvas: Canvas, x: float, y: float, size: float) -> None:
    angles = np.linspace(0, 2.25, 18)
    radii, y_offsets = np.r_[np.sin(angles), 0.2], np.r_[-np.cos(angles), 1.3]
    for side in (-1, 1):
        canvas.draw_polyline(x, y, size, [(side * 0.19, 1.3), (side * 0.1, 1.55)], canvas.light.get_lit_color("40342c"))
    basket = [(-0.12, 1.52), (0.12, 1.52), (0.1, 1.72), (-0.1, 1.72)]
    canvas.fill_polygon(x, y, size, basket, canvas.light.get_lit_color("6b4423"))
    stripe_colors = canvas.rng.choice(BRIGHT_COLORS, canvas.rng.integers(2, 5), replace=False)
    seam_angles = np.linspace(-np.pi / 2, np.pi / 2, 31)
    tint = blend_colors(canvas.light.white_point / 255, np.ones(3, "f"), 0.55)
    for panel_index in range(30):
        left_edge, right_edge = (
            np.column_stack([radii * np.sin(angle), y_offsets]) for angle in seam_angles[panel_index : panel_index + 2]
        )
        color = parse_hex_color(stripe_colors[panel_index // 3 % len(stripe_colors)]) * tint
        brightness = 0.5 + 0.5 * np.cos(seam_angles[panel_index] + 0.5)
        canvas.fill_polygon(x, y, size, np.r_[left_edge, right_edge[::-1]], color * brightness)


def draw_sailboat(canvas: Canvas, x: float, y: float, size: float) -> None:
    flip, t = (canvas.rng.choice([-1, 1]), 1), np.linspace(0, 1, 10)
    for base_x, top_y, hex_color in ((-0.42, -1.1, "fffaf0"), (0.4, -0.95, canvas.rng.choice(BRIGHT_COLORS))):
        for width_scale in (1.0, 0.75, 0.5, 0.25):
            edge = np.column_stack([base_x * width_scale * (1 - t**1.6), -0.13 + (top_y + 0.13) * t])
            color = canvas.light.get_lit_color(hex_color) * (0.76 + 0.24 * width_scale)
            canvas.fill_polygon(x, y, size, np.r_[[(0, -0.13)], edge] * flip, color)
    canvas.draw_polyline(x, y, size, [(0, 0), (0, -1.15)], canvas.light.get_lit_color("3a3030"), 0.01)
    hull = np.array([(-0.45, -0.08), (0.5, -0.1), (0.34, 0.03), (-0.38, 0.03)]) * flip
    canvas.fill_polygon(x, y + size * 0.04, size, hull, canvas.light.get_shaded_color("10405c"))
    canvas.fill_polygon(x, y, size, hull, canvas.light.get_lit_color(canvas.rng.choice(["f4f4f4", "8c2f1f", "14284b"])))


def draw_flower(canvas: Canvas, x: float, y: float, size: float, color: FloatArray, petal_count: int) -> None:
    stem = [(0, 0), (0.15, 2), (canvas.sample_uniform(-0.5, 0.5), 9)]
    canvas.draw_polyline(x, y, size, stem, parse_hex_color("2f6126"), 0.07)
    angles = np.linspace(0, 2 * np.pi, petal_count * 14)
    petal_lengths = canvas.rng.uniform(0.88, 1.05, petal_count).repeat(14)
    radii = (0.4 + 0.6 * abs(np.sin(angles * petal_count / 2)) ** 0.55) * petal_lengths
    tip_color = blend_colors(color, parse_hex_color("ffffff"), 0.2)
    angles, tilt = angles + canvas.sample_uniform(0, 6), canvas.sample_uniform(0.72, 1)
    outline = np.column_stack([np.cos(angles), np.sin(angles) * tilt]) * radii[:, None]
    for scale in np.linspace(1, 0.35, 3 + int(size * 30)).tolist():
        canvas.fill_polygon(x, y, size * scale, outline, blend_colors(color * 0.62, tip_color, scale**0.8))
    center_color = parse_hex_color("4a2a12" if color[1] > 1.5 * color[2] else "e9a812")
    canvas.draw_circle(x, y, size * 0.25, center_color)
    for dot_index in range(int(size * 200)):
        point = 0.24 * np.sqrt(dot_index / (size * 200)) * np.array([np.cos(dot_index * 2.4), np.sin(dot_index * 2.4)])
        canvas.draw_polyline(x, y, size, [point, point + 0.01], center_color * canvas.sample_uniform(0.5, 1.5), 0.03)


def draw_tower(
    canvas: Canvas, x: float, y: float, width: float, height: float, color: FloatArray, lit_fraction: float
) -> None:
    """Draw a building with `lit_fraction` of its windows lit."""
    rows = slice(max(0, int((y - height) * canvas.height)), int(y * canvas.height))
    wall = canvas.pixels[rows, int(x * canvas.width) : int((x + width) * canvas.width)]
    wall[:] = np.linspace(1.25, 0.75, wall.shape[1])[:, None] * color
    window_noise = canvas.rng.random(wall[4::6, 2:-2:4].shape[:2])[..., None]
    lit_color = parse_hex_color(canvas.rng.choice(["ffd98a", "ffc266", "cfe8ff"]))
    windows = np.where(window_noise < lit_fraction, lit_color * (1 - window_noise * 0.7), color * 0.7)
    for row_offset, column_offset in np.ndindex(3, 2):
        wall[2 + row_offset :: 6, 2 + column_offset :: 4][: windows.shape[0], : windows.shape[1]] = windows
    if canvas.sample_bool(0.3):
        canvas.draw_polyline(x + width / 2, y - height, 0.07, [(0, 0), (0, -1)], color)
