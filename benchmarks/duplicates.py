"""Recall of planted copies, the pairs found among real photos, and the time of the search among 100,000 photos.

Usage: python -m benchmarks.duplicates WORK IMAGE_DIRECTORY...

The pairs among the real photos are drawn in WORK/pairs-*.png, where they can be labeled. Features are cached in WORK.
"""

import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from photogist.features.feature_set import FeatureSet
from photogist.local.feature_cache import FeatureCache
from photogist.local.loader import create_dataset
from photogist.numerics.vectors import normalize_rows, quantize_rows
from photogist.reports.contact_sheet import render_contact_sheet
from photogist.selection.duplicate_search import find_duplicates
from photogist.settings.loader import load_settings
from photogist.sources.rows import PhotoRow

ORIGINAL_COUNT = 150
PHOTO_COUNTS = (10_000, 100_000)
FEATURE_OVERRIDES = {"default": {}, "fast": {"features.encoder": "fast"}, "classic": {"features.set": "classic"}}
# The fractions removed at the left, top, right and bottom.
CROPS = {
    "10% crop, centered": (0.05, 0.05, 0.05, 0.05),
    "10% crop, to a corner": (0.1, 0, 0, 0.1),
    "10% crop, one side": (0, 0, 0.1, 0),
    "20% crop, centered": (0.1, 0.1, 0.1, 0.1),
}

PlantedCopies = dict[str, tuple[str, str]]  # The original's path and the kind of edit, by the copy's path.


def plant_copies(paths: Sequence[str], directory: Path) -> PlantedCopies:
    """Write one copy per kind of edit for `ORIGINAL_COUNT` of `paths`."""
    directory.mkdir(parents=True, exist_ok=True)
    copies = {}
    for index in np.random.default_rng(0).choice(len(paths), ORIGINAL_COUNT, replace=False).tolist():
        for kind_index, (kind, image, quality) in enumerate(_iter_edits(Image.open(paths[index]).convert("RGB"))):
            if not (path := directory / f"{Path(paths[index]).stem}-{index}-{kind_index}.jpg").exists():
                image.save(path, quality=quality)
            copies[str(path)] = paths[index], kind
    return copies


def measure_recall(photos: FeatureSet, copies: PlantedCopies) -> str:
    """Return the search's CPU time, and the fraction of `copies` that it groups with their original."""
    start_time = time.process_time()
    pairs = find_duplicates(photos)
    seconds = time.process_time() - start_time
    group_ids = dict(zip(photos.photo_ids[pairs.indices], photos.photo_ids[pairs.original_indices], strict=True))
    found_counts: Counter[str] = Counter()
    for path, (original, kind) in copies.items():
        found_counts[kind] += group_ids.get(path, path) == group_ids.get(original, original)
    recalls = "; ".join(f"{kind} {found_count / ORIGINAL_COUNT:.1%}" for kind, found_count in found_counts.items())
    return f"{len(photos):,} photos, {seconds:.1f} CPU s, {found_counts.total() / len(copies):.1%} found ({recalls})"


def add_distractors(photos: FeatureSet, real_photos: FeatureSet, total_count: int) -> FeatureSet:
    """Pad `photos` to `total_count` rows with blends of the features of three random `real_photos` each."""
    rng, count = np.random.default_rng(0), total_count - len(photos)
    blended_rows = rng.integers(len(real_photos), size=(3, count))
    padded = photos[np.concatenate([np.arange(len(photos)), rng.integers(len(photos), size=count)])]
    padded.photo_ids[len(photos) :] = np.arange(count).astype(str)
    for name in ("color", "texture", "layout"):
        padded.handcrafted[name][len(photos) :] = real_photos.handcrafted[name][blended_rows].mean(axis=0, dtype=float)
    if photos.embedding.size:
        blends = normalize_rows(real_photos.embedding)[blended_rows].sum(axis=0)
        padded = replace(padded, embedding=np.vstack([photos.embedding, quantize_rows(blends)]))
    return padded[rng.permutation(total_count)]


def draw_pairs(photos: FeatureSet, path: Path) -> int:
    """Draw the near-duplicates among `photos`, least similar first, and return their number."""
    pairs = find_duplicates(photos)
    order = np.argsort(pairs.similarities)
    image_paths = photos.photo_ids[np.column_stack([pairs.indices, pairs.original_indices])[order].ravel()]
    captions = [f"{similarity:.3f}" for similarity in pairs.similarities[order].repeat(2)]
    render_contact_sheet([Path(path).read_bytes() for path in image_paths], captions, column_count=8).save(path)
    return len(order)


def run_benchmark(work_directory: Path, image_directories: Sequence[Path]) -> Iterator[str]:
    paths = [str(path) for directory in image_directories for path in sorted(directory.resolve().rglob("*.jpg"))]
    copies = plant_copies(paths, work_directory.resolve() / "copies")
    for name, overrides in FEATURE_OVERRIDES.items():
        rows = [PhotoRow(path, path, path) for path in (*paths, *copies)]
        photos = create_dataset(name, rows, load_settings(None, overrides), FeatureCache(work_directory)).photos
        real_photos = photos[np.array([photo_id not in copies for photo_id in photos.photo_ids])]
        pair_count = draw_pairs(real_photos, work_directory / f"pairs-{name}.png")
        yield f"{name}: {pair_count} pairs among {len(real_photos):,} real photos"
        yield f"{name}: {measure_recall(photos, copies)}"
        for photo_count in PHOTO_COUNTS:
            if photo_count > len(photos):
                yield f"{name}: {measure_recall(add_distractors(photos, real_photos, photo_count), copies)}"


def _iter_edits(image: Image.Image) -> Iterator[tuple[str, Image.Image, int]]:
    """Yield the kind, the pixels and the JPEG quality of each copy of `image`."""
    width, height = image.size
    yield "grayscale", image.convert("L"), 90
    yield "half size", image.resize((width // 2, height // 2), Image.Resampling.LANCZOS), 85
    yield "JPEG quality 30", image, 30
    for kind, (left, top, right, bottom) in CROPS.items():
        yield kind, image.crop((left * width, top * height, (1 - right) * width, (1 - bottom) * height)), 90


if __name__ == "__main__":
    for line in run_benchmark(Path(sys.argv[1]), list(map(Path, sys.argv[2:]))):
        print(line, flush=True)
