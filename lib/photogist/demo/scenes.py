"""The ten scene types, each with its lighting conditions and tags."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from photogist.demo import backgrounds, objects
from photogist.demo.canvas import Canvas
from photogist.demo.palettes import blend_colors, parse_hex_color


@dataclass(frozen=True)
class SceneType:
    draw: Callable[[Canvas], None]
    # The other fields are space-separated lists.
    lighting_names: str  # Sampled uniformly, so a repeated name is more likely.
    primary_tags: str  # Every photo has one of these.
    optional_tags: str  # Every photo has a random subset of these.


def draw_sunset(canvas: Canvas) -> None:
    horizon = canvas.sample_uniform(0.55, 0.72)
    backgrounds.draw_sky(canvas, horizon)
    if canvas.sample_bool(0.65):
        backgrounds.draw_water(canvas, horizon, "30407a", canvas.sample_uniform(0.5, 0.9))
        canvas.tags.append("sea")
    else:
        backgrounds.draw_hills(canvas, horizon, 0.9, 3, "241c30", 0.04, 0.4)
    if canvas.sample_bool(0.5):
        for _ in range(canvas.rng.integers(3, 9)):
            x, y = canvas.sample_uniform(0.2, 0.8), canvas.sample_uniform(0.15, 0.45)
            objects.draw_bird(canvas, x, y, canvas.sample_uniform(0.015, 0.04))
        canvas.tags.append("birds")


def draw_mountains(canvas: Canvas) -> None:
    base_y = canvas.sample_uniform(0.5, 0.62)
    backgrounds.draw_sky(canvas, base_y)
    backgrounds.draw_peaks(canvas, base_y, canvas.sample_uniform(0.25, 0.7))
    if canvas.sample_bool(0.55):
        backgrounds.draw_hills(canvas, base_y + 0.05, base_y + 0.05, 1, "24502e", 0.025, 0.6)
        backgrounds.draw_water(canvas, base_y + 0.1, "1d7f94", 0.9)
        canvas.tags.append("lake")
    else:
        hex_color = canvas.rng.choice(["4c7a34", "8a7a30", "2c5a44"])
        backgrounds.draw_hills(canvas, base_y + 0.1, 0.88, 3, hex_color, 0.05, 0.45)


def draw_beach(canvas: Canvas) -> None:
    horizon = canvas.sample_uniform(0.38, 0.56)
    backgrounds.draw_sky(canvas, horizon)
    backgrounds.draw_water(canvas, horizon, canvas.rng.choice(["14c4c4", "1ea5d6", "3fd6b8"]), 0.05)
    backgrounds.draw_sand(canvas, horizon + canvas.sample_uniform(0.2, 0.28))
    if canvas.sample_bool(0.75):
        base_x = canvas.rng.choice([0.12, 0.88])
        for _ in range(canvas.rng.integers(1, 4)):
            x, y = base_x + canvas.sample_uniform(-0.1, 0.1), canvas.sample_uniform(0.92, 1)
            objects.draw_palm(canvas, x, y, canvas.sample_uniform(0.5, 0.8))
        canvas.tags.append("palm")


def draw_city(canvas: Canvas) -> None:
    ground_y = canvas.sample_uniform(0.62, 0.78) if canvas.sample_bool(0.7) else 1.0
    backgrounds.draw_sky(canvas, ground_y)
    for proximity in (0.45, 0.75, 1.0):
        wall_color = blend_colors(canvas.light.sky, canvas.light.get_shaded_color("3c4058") * 0.7, proximity)
        for x in canvas.rng.uniform(0, 0.95, 13).tolist():
            height = ground_y * canvas.sample_uniform(0.15, 1.05 - proximity * 0.4) * (1 - abs(x - 0.5))
            width, lit_fraction = canvas.sample_uniform(0.04, 0.1), proximity * canvas.sample_uniform(0.2, 0.6)
            objects.draw_tower(canvas, x, ground_y, width, height, wall_color, lit_fraction)
    if ground_y < 1:
        backgrounds.draw_water(canvas, ground_y, "14244c", 0.75)


def draw_flowers(canvas: Canvas) -> None:
    leaf_colors = [
        parse_hex_color("0e2a14"),
        parse_hex_color(canvas.rng.choice(["3f7d2c", "2a6b4a", "6b8a2a"])),
        blend_colors(parse_hex_color("c8e07a"), canvas.light.horizon, 0.4),
    ]
    canvas.paint_gradient(leaf_colors, 0.75 - canvas.y * 0.55 + canvas.generate_noise(6, 4, 3) * 0.3)
    color = parse_hex_color(canvas.rng.choice(["ff4f8b", "ffc714", "f2301f", "a066f2", "fff8f0", "ff8a1f", "5b8cff"]))
    for _ in range(26):
        x, y, size = canvas.sample_uniform(0, 1), canvas.sample_uniform(0.1, 1), canvas.sample_uniform(0.015, 0.05)
        canvas.draw_circle(x, y, size, blend_colors(color, leaf_colors[2], canvas.sample_uniform(0.2, 1)))
    canvas.pixels[:] = cv2.blur(canvas.pixels, (15, 15))
    flower_count, petal_count = int(canvas.rng.choice([1, 2, 3, 6, 14])), int(canvas.rng.choice([5, 6, 8, 13, 18]))
    spread = 0.45 - 0.3 / flower_count
    for y in np.sort(canvas.rng.uniform(0.5 - spread * 0.8, 0.5 + spread * 0.8, flower_count)).tolist():
        size = canvas.sample_uniform(0.28, 0.4) / flower_count**0.45
        x = 0.5 + canvas.sample_uniform(-spread, spread)
        objects.draw_flower(canvas, x, y, size, color * canvas.sample_uniform(0.88, 1), petal_count)
    canvas.tags.append("macro" if flower_count < 4 else "meadow")


def draw_balloons(canvas: Canvas) -> None:
    backgrounds.draw_sky(canvas, 0.85)
    backgrounds.draw_hills(canvas, 0.76, 0.93, 3, canvas.rng.choice(["5c8a3a", "b0803c"]), 0.04, 0.4)
    for size in np.sort(canvas.rng.uniform(0.025, 0.09, canvas.rng.integers(0, 7))).tolist():
        objects.draw_balloon(canvas, canvas.sample_uniform(0.05, 0.95), canvas.sample_uniform(0.12, 0.62), size)
    x, y = canvas.sample_uniform(0.25, 0.75), canvas.sample_uniform(0.28, 0.42)
    objects.draw_balloon(canvas, x, y, canvas.sample_uniform(0.12, 0.25))


def draw_forest(canvas: Canvas) -> None:
    backgrounds.draw_sky(canvas, 0.55)
    is_autumn = canvas.sample_bool(0.3)
    haze_color = blend_colors(canvas.light.horizon, canvas.light.sky, 0.4)
    for proximity in (0.2, 0.4, 0.65, 1.0):
        ridge = canvas.generate_ridge(0.36 + proximity * 0.66, 0.06, 2, 0.25)
        color = blend_colors(haze_color, canvas.light.get_lit_color("b8561a" if is_autumn else "14482c"), proximity)
        colors = [color, blend_colors(color, canvas.light.horizon, 0.55)]
        canvas.paint_gradient(colors, (canvas.y - ridge) * 5, canvas.get_depth_below(ridge))
        for column_index in canvas.rng.integers(0, canvas.width, int(11 / proximity)):
            size = proximity * canvas.sample_uniform(0.3, 0.55)
            tree_color = color * (1 - proximity * canvas.sample_uniform(0, 0.4))
            objects.draw_pine(canvas, column_index / canvas.width, ridge[0, column_index] + 0.02, size, tree_color)
    canvas.tags += ["autumn"] * is_autumn


def draw_sailboats(canvas: Canvas) -> None:
    horizon = canvas.sample_uniform(0.48, 0.64)
    backgrounds.draw_sky(canvas, horizon)
    if canvas.sample_bool(0.5):
        backgrounds.draw_hills(canvas, horizon - 0.04, horizon, 2, "4a6a5a", 0.04, 0.45)
    backgrounds.draw_water(canvas, horizon, canvas.rng.choice(["1565a8", "0f7f9c"]), canvas.sample_uniform(0.1, 0.5))
    for proximity in [
        *np.sort(canvas.rng.uniform(0.1, 0.5, canvas.rng.integers(0, 4))).tolist(),
        canvas.sample_uniform(0.6, 1),
    ]:
        objects.draw_sailboat(canvas, canvas.sample_uniform(0.2, 0.8), horizon + proximity * 0.27, proximity * 0.58)


def draw_desert(canvas: Canvas) -> None:
    horizon = canvas.sample_uniform(0.42, 0.6)
    backgrounds.draw_sky(canvas, horizon + 0.08)
    backgrounds.draw_dunes(canvas, horizon, canvas.rng.choice(["f2a24a", "e8743a", "f0c880"]))
    if canvas.sample_bool(0.45):
        for proximity in np.sort(canvas.rng.uniform(0.3, 1, canvas.rng.integers(1, 4))).tolist():
            objects.draw_cactus(canvas, canvas.sample_uniform(0.1, 0.9), 0.78 + proximity * 0.2, proximity * 0.5)
        canvas.tags.append("cactus")


def draw_snow(canvas: Canvas) -> None:
    backgrounds.draw_sky(canvas, 0.6)
    if canvas.sample_bool(0.5):
        backgrounds.draw_peaks(canvas, 0.58, 1.3)
        canvas.tags.append("mountains")
    light, texture = canvas.light, canvas.generate_noise(5, 22) * 0.15
    snow_color = blend_colors(light.white_point, light.sun, 0.65)
    colors = [snow_color, blend_colors(snow_color, light.zenith, 0.4)]
    for proximity in (0.3, 0.55, 1.0):
        ridge = canvas.generate_ridge(0.48 + proximity * 0.36, 0.05, 2, 0.2)
        canvas.paint_gradient(colors, (canvas.y - ridge) * 4 + texture, canvas.get_depth_below(ridge))
        for column_index in canvas.rng.integers(0, canvas.width, canvas.rng.integers(1, int(4 / proximity))):
            x, y = column_index / canvas.width, ridge[0, column_index] + 0.04
            size = proximity * canvas.sample_uniform(0.28, 0.5)
            objects.draw_pine(canvas, x, y - size * 0.02, size * 1.06, blend_colors(snow_color, light.zenith, 0.15))
            tree_color = blend_colors(light.sky, light.get_lit_color("12342c"), 0.4 + proximity * 0.6)
            objects.draw_pine(canvas, x, y, size, tree_color)
    for _ in range(canvas.rng.choice([0, 160])):
        x, y = canvas.sample_uniform(0, 1), canvas.sample_uniform(0, 1)
        canvas.draw_circle(x, y, canvas.sample_uniform(0.001, 0.005), snow_color)


SCENE_TYPES = (
    SceneType(draw_sunset, "sunset", "sunset sunsets", "sky evening dusk horizon"),
    SceneType(
        draw_mountains, "day day sunrise sunrise sunset night", "mountains mountain", "landscape hiking alps nature"
    ),
    SceneType(draw_beach, "day day day sunrise sunset", "beach beaches", "sea ocean sand summer waves"),
    SceneType(draw_city, "night night night sunset", "city", "skyline buildings lights urban architecture"),
    SceneType(draw_flowers, "day", "flowers flower", "garden spring petals nature blossom"),
    SceneType(draw_balloons, "day day sunrise sunrise sunset", "balloons balloon", "sky flight festival colorful"),
    SceneType(draw_forest, "day day sunrise sunrise night", "forest", "trees tree woods nature mist hiking"),
    SceneType(draw_sailboats, "day day day sunrise sunset", "sailboat sailboats", "sea sailing boat ocean summer"),
    SceneType(draw_desert, "day day sunrise sunset night", "desert", "dunes sand landscape sahara"),
    SceneType(draw_snow, "day day sunrise night", "snow", "winter trees cold landscape"),
)
