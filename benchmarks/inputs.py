"""Benchmark inputs, generated on first use and cached in the work directory."""

import shutil
import subprocess
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import simplejpeg

from benchmarks.topics_corpus import generate_tagged_photos
from photogist.array_types import PixelArray

WIDTH, HEIGHT = 500, 375  # Flickr's medium size, in which YFCC100M is distributed.
BASELINES_DIRECTORY = Path(__file__).parent / "baselines"


@dataclass(frozen=True)
class Inputs:
    """Generates any number of images in `work` by augmenting the JPEG files in `originals_directory`."""

    originals_directory: Path
    work_directory: Path
    small_source: Path | None = None
    large_photo_count: int = 100_000
    released_checkout: Path | None = None

    def clear_directory(self, name: str) -> Path:
        """Delete the subdirectory `name` of the work directory, if it exists, and return its path."""
        shutil.rmtree(self.work_directory / name, ignore_errors=True)
        return self.work_directory / name

    def prepare_table(self, photo_count: int) -> Path:
        """Return a Parquet source of `photo_count` rows with tags, owners and faves, and a sibling `images`."""
        table_path = self.work_directory / f"corpus-{photo_count}" / "photos.parquet"
        if not table_path.exists():
            self.write_images(table_path, range(photo_count), seed=0)
            _write_table(table_path, [f"images/{index}.jpg" for index in range(photo_count)])
        return table_path

    def prepare_linked_table(self, photo_count: int) -> Path:
        """Return a source like that of `prepare_table`, whose images are hard links to `large_photo_count` files."""
        table_path = self.work_directory / f"linked-{photo_count}" / "photos.parquet"
        if not table_path.exists():
            file_count, names = (
                self.large_photo_count,
                [f"{index // 10_000}/{index}.jpg" for index in range(photo_count)],
            )
            image_directory = self.prepare_image_directory(file_count)
            directory = self.clear_directory(table_path.parent.name)
            for index, name in enumerate(names):
                if index % 10_000 == 0:
                    (directory / name).parent.mkdir(parents=True)
                (directory / name).hardlink_to(image_directory / f"{index % file_count}.jpg")
            _write_table(table_path, names)
        return table_path

    def prepare_small_source(self) -> Path:
        return self.small_source or self.prepare_table(1500)

    def prepare_image_directory(self, image_count: int) -> Path:
        """Return a directory of `image_count` JPEG files of `WIDTH` x `HEIGHT` pixels."""
        return self.prepare_table(image_count).with_name("images")

    def write_images(self, table_path: Path, row_indices: Iterable[int], seed: int) -> None:
        """Write or overwrite the images of the rows `row_indices` of `table_path`."""

        def write_image(row_index: int) -> None:
            pixels = _augment_random_image(originals, np.random.default_rng([seed, row_index]))
            (image_directory / f"{row_index}.jpg").write_bytes(simplejpeg.encode_jpeg(pixels, 90, "BGR", "420"))

        originals, image_directory = self._original_images, table_path.with_name("images")
        image_directory.mkdir(parents=True, exist_ok=True)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(write_image, row_indices))

    def prepare_mosaic_directory(self, image_count: int) -> Path:
        """Return a directory of `image_count` JPEG files of 12 megapixels.

        Each is an 8 x 8 mosaic, because an upscaled image has far less detail to decode than a camera's.
        """
        directory = self.work_directory / f"camera-{image_count}"
        directory.mkdir(parents=True, exist_ok=True)
        for index in range(len(list(directory.iterdir())), image_count):
            rng = np.random.default_rng(index)
            tiles = [[_augment_random_image(self._original_images, rng) for _ in range(8)] for _ in range(8)]
            mosaic = np.vstack([np.hstack(tile_row) for tile_row in tiles])
            (directory / f"{index}.jpg").write_bytes(simplejpeg.encode_jpeg(mosaic, 96, "BGR", "422"))
        return directory

    def prepare_baseline_command(self, script_name: str) -> list[object]:
        """Install the baselines' virtual environment, and return the command that runs `script_name` in it."""
        python_path, uv_command = (
            self.work_directory / "baselines" / "bin" / "python",
            [sys.executable, "-m", "uv", "--quiet"],
        )
        if not python_path.exists():
            subprocess.run([*uv_command, "venv", python_path.parents[1]], check=True)
        install_options = ["--compile-bytecode", "--requirements", str(BASELINES_DIRECTORY / "requirements.txt")]
        subprocess.run([*uv_command, "pip", "install", *install_options, "--python", python_path], check=True)
        return [python_path, BASELINES_DIRECTORY / f"{script_name}.py"]

    @cached_property
    def _original_images(self) -> list[PixelArray]:
        cv2.setNumThreads(1)
        return [np.asarray(cv2.imread(str(path)), np.uint8) for path in sorted(self.originals_directory.rglob("*.jpg"))]


def _write_table(table_path: Path, image_paths: list[str]) -> None:
    rows = pa.concat_tables(generate_tagged_photos(len(image_paths))).rename_columns({"photo_id": "id"})
    rows = rows.append_column("faves", pa.array(np.random.default_rng(0).geometric(0.4, len(rows)) - 1))
    pq.write_table(rows.append_column("path", pa.array(image_paths)), table_path, row_group_size=20_000)


def _augment_random_image(images: list[PixelArray], rng: np.random.Generator) -> PixelArray:
    """Return a rotated and tinted crop, shape `(HEIGHT, WIDTH, 3)`, of a random element of `images`."""
    image = images[rng.integers(len(images))]
    height, width = image.shape[:2]
    center = (width * rng.uniform(0.35, 0.65), height * rng.uniform(0.35, 0.65))
    affine_matrix = cv2.getRotationMatrix2D(center, rng.uniform(-20, 20), WIDTH / width * rng.uniform(1.1, 2))
    affine_matrix[:, 2] += np.subtract((WIDTH / 2, HEIGHT / 2), center)
    tinted_image = cv2.transform(image, np.diag(rng.uniform(0.7, 1.2, 3)))
    crop = cv2.warpAffine(tinted_image, affine_matrix, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT)
    return np.asarray(crop, np.uint8)
