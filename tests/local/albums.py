"""Small directories of distinct images, which the classic features summarize in milliseconds."""

import numpy as np
from PIL import Image

import photogist


def draw_image(seed):
    """Return a smooth random image of 256 × 192 pixels."""
    pixels = np.random.default_rng(seed).integers(256, size=(5, 7, 3), dtype=np.uint8)
    return Image.fromarray(pixels).resize((256, 192), Image.Resampling.BICUBIC)


def create_album(directory, image_count=4):
    """Write `p0.jpg`, `p1.jpg` and so on to `directory`, and return it."""
    directory.mkdir(parents=True)
    for index in range(image_count):
        draw_image(index).save(directory / f"p{index}.jpg")
    return directory


def summarize_album(source, pick_count=2, overrides=None, **options):
    settings = photogist.load_settings(None, {"features.set": "classic"} | (overrides or {}))
    return photogist.summarize(source, pick_count, settings=settings, **options)


def list_visible_names(directory):
    return sorted(path.name for path in directory.glob("[!.]*"))
