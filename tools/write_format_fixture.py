"""Write the archive with which the tests check that a released lake format still opens.

Run it once per lake format, with the release that introduced that format:

    python tools/write_format_fixture.py tests/lake/format-1.tar.xz

It uses only the documented API. The archive has `source/`, `lake/`, and `expected.json` with the rows of every build.
"""

import csv
import json
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import photogist

PHOTO_COUNT = 24
TAG_SETS = ("river bridge", "forest moss", "river boat")
SETTING_OVERRIDES = {"selection.budget": 6, "selection.ban": ["photo-02"]}


def write_images(directory: Path) -> None:
    """Write `PHOTO_COUNT` JPEG files of smooth random colors."""
    directory.mkdir(parents=True)
    for index in range(PHOTO_COUNT):
        colors = np.random.default_rng(index).integers(0, 256, (4, 6, 3), np.uint8)
        Image.fromarray(colors).resize((96, 64), Image.Resampling.BICUBIC).save(directory / f"{index:02}.jpg")


def write_table(path: Path, row_count: int, private_index: int | None = None) -> Path:
    """Write the first `row_count` photos to the CSV file `path`, with `private_index` flagged as private."""
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "path", "tags", "owner", "faves", "public"])
        for index in range(row_count):
            owner, is_public = f"owner-{index % 8}", index != private_index
            writer.writerow([f"photo-{index:02}", f"{index:02}.jpg", TAG_SETS[index % 3], owner, index % 5, is_public])
    return path


def read_builds(lake_directory: Path) -> dict[str, dict[str, list[dict[str, object]]]]:
    """Return the rows of each table, by build id and table name."""
    lakes = (photogist.open_lake(lake_directory, build.build_id) for build in photogist.list_builds(lake_directory))
    return {lake.build.build_id: {name: lake.table(name).to_pylist() for name in lake.build.versions} for lake in lakes}


def write_fixture(archive_path: Path) -> None:
    """Run a build, a `forget` and two more builds, and archive the result at `archive_path`."""
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        source, lake = directory / "source" / "photos.csv", directory / "lake"
        settings = photogist.load_settings(None, SETTING_OVERRIDES)
        write_images(source.parent)
        photogist.build(None, write_table(source, PHOTO_COUNT - 2), lake, settings=settings)
        photogist.forget(None, lake, photos=["photo-00"], owners=["owner-7"])
        photogist.build(None, write_table(source, PHOTO_COUNT - 1), lake, settings=settings)
        photogist.build(None, write_table(source, PHOTO_COUNT, private_index=4), lake, settings=settings)
        (directory / "expected.json").write_text(json.dumps(read_builds(lake), default=bytes.hex))
        with tarfile.open(archive_path, "w:xz") as archive:
            for entry in sorted(directory.iterdir()):
                archive.add(entry, entry.name)


if __name__ == "__main__":
    write_fixture(Path(sys.argv[1]))
