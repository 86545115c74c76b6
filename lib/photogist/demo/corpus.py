"""Generates the sample dataset: images with camera effects, and their owners, tags, faves and views."""

import csv
import io
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from photogist.array_types import PixelArray
from photogist.demo.canvas import Canvas
from photogist.demo.palettes import sample_lighting
from photogist.demo.scenes import SCENE_TYPES, SceneType

COLUMNS = ("id", "path", "tags", "owner", "faves", "views", "license")
OWNER_COUNT = 25
STOP_TAGS = ("canon", "nikon d90", "iphone", "50mm", "2019", "flickr", "geotagged")
BURST_INTERVAL = 37  # Every 37th photo is followed by two near-duplicates.


def generate_corpus(output_directory: Path, photo_count: int = 300, seed: int = 0) -> Path:
    """Write `photo_count` images and `photos.csv` to `output_directory`, and return the path of `photos.csv`."""
    (output_directory / "images").mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(2) as pool:
        rows = list(pool.map(lambda index: _generate_photo(output_directory, index, seed), range(photo_count)))
    buffer = io.StringIO()
    csv.writer(buffer).writerows([COLUMNS, *rows])
    _write_if_changed(output_directory / "photos.csv", buffer.getvalue().encode())
    return output_directory / "photos.csv"


def _generate_photo(output_directory: Path, photo_index: int, seed: int) -> tuple[str | int, ...]:
    """Write the image of `photo_index` and return its row of `COLUMNS`."""
    burst_index = photo_index % BURST_INTERVAL if photo_index % BURST_INTERVAL < 3 else 0
    scene_index = photo_index - burst_index
    rng = np.random.default_rng([seed, scene_index])
    scene_type, owner_index = SCENE_TYPES[scene_index % len(SCENE_TYPES)], int(rng.integers(OWNER_COUNT))
    lighting = sample_lighting("fog" if rng.random() < 0.05 else rng.choice(scene_type.lighting_names.split()), rng)
    canvas = Canvas(*((320, 480) if rng.random() < 0.15 else (480, 320)), lighting, rng)
    scene_type.draw(canvas)
    is_blurred = rng.random() < 0.04 or burst_index == 2
    pixels = _apply_camera_effects(canvas, burst_index, is_blurred)
    photo_id, buffer = f"photo-{photo_index + 1:04}", io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=88)
    _write_if_changed(output_directory / "images" / f"{photo_id}.jpg", buffer.getvalue())
    # Faves increase with contrast, saturation and sharpness, and some owners get more than others.
    sample = pixels[::8, ::8]
    appeal = sample.std(axis=(0, 1)).mean() / 30 + np.ptp(sample, axis=2).mean() / 60 - 2 * is_blurred
    fave_count = int(rng.poisson(np.exp(appeal + rng.normal(-0.5, 0.3)) * (0.7 + owner_index / OWNER_COUNT)))
    view_count = int((fave_count + 2) * rng.uniform(15, 60))
    tags = _generate_tags(canvas, scene_type, owner_index)
    return photo_id, f"images/{photo_id}.jpg", tags, f"owner-{owner_index + 1:02}", fave_count, view_count, "CC0 1.0"


def _apply_camera_effects(canvas: Canvas, burst_index: int, is_blurred: bool) -> PixelArray:
    """Return the pixels of `canvas` with a vignette, a shift by `burst_index`, noise and, if `is_blurred`, blur."""
    vignette = (canvas.x - 0.5) ** 2 * 0.4 + (canvas.y - 0.5) ** 2 * 0.4
    canvas.paint_gradient([canvas.light.zenith * 0.2] * 2, canvas.y, vignette)
    pixels = cv2.resize(canvas.pixels[3 * burst_index :, 5 * burst_index :], (canvas.width, canvas.height))
    if is_blurred:
        pixels = cv2.blur(pixels, (19, 7))
    noise = cv2.cvtColor(canvas.rng.integers(0, 7, pixels.shape[:2], np.uint8), cv2.COLOR_GRAY2RGB)
    return np.asarray(cv2.addWeighted(pixels, 1, noise, 1, -3), np.uint8)


def _generate_tags(canvas: Canvas, scene_type: SceneType, owner_index: int) -> str:
    """Return comma-separated tags. `owner_index` determines the primary tag and the stop tag, if any."""
    primary_tags = scene_type.primary_tags.split()
    tags = [primary_tags[owner_index % len(primary_tags)]]
    tags += [tag for tag in [*scene_type.optional_tags.split(), *canvas.tags] if canvas.sample_bool(0.55)]
    if canvas.light.name != "day" and canvas.sample_bool(0.8):
        tags.append(canvas.light.name)
    if owner_index % 2:
        tags.append(STOP_TAGS[owner_index % len(STOP_TAGS)])
    return ",".join(dict.fromkeys(tags))


def _write_if_changed(path: Path, content: bytes) -> None:
    """Write `content` unless `path` already holds it. A new modification time would make a build reread the file."""
    if not path.exists() or path.read_bytes() != content:
        path.write_bytes(content)
