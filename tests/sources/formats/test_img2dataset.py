import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from photogist.cli.main import main
from photogist.images.loader import load_image
from photogist.sources import read_picture
from tests.images.samples import ORIENTATION_TRANSFORMS, compute_pixel_error, draw_scene, encode_image
from tests.sources.corpora import (
    JPEG,
    create_settings,
    create_tar,
    read_column,
    read_kept_rows,
    read_source,
    read_statuses,
    write_file,
    write_files,
)

BASE_URL = "https://example.invalid"


def create_download_record(key, status="success", **fields):
    record = {"url": f"{BASE_URL}/{key}", "key": key, "status": status, "error_message": "404"}
    exif = json.dumps({"Image Orientation": "Rotated 90 CW"})
    return record | {"original_width": 400, "original_height": 600, "exif": exif} | fields


@pytest.fixture(params=["webdataset", "parquet", "files"])
def output_directory(request, tmp_path):
    """img2dataset output with one failed download and one rotated, padded image."""
    rotated_pixels = ORIENTATION_TRANSFORMS[6](draw_scene())
    jpeg = encode_image(np.pad(rotated_pixels, ((0, 0), (16, 16), (0, 0)), constant_values=255))
    records = [create_download_record("01", "failed_to_download"), create_download_record("00")]
    if request.param == "webdataset":
        write_file(tmp_path / "00000.tar", create_tar({"00.jpg": jpeg, "00.json": records[1]}))
    elif request.param == "files":
        write_files(tmp_path, {"00000/00.jpg": jpeg, "00000_stats.json": {}})
    else:
        records = [records[0] | {"jpg": None}, records[1] | {"jpg": jpeg}]
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "00000.parquet")
    return tmp_path


@pytest.fixture
def url_table(tmp_path):
    lines = ["id,url,tags,public", f"007,{BASE_URL}/00,a,1", f"8,{BASE_URL}/01,b,1", f"9,{BASE_URL}/02,c,0"]
    return write_file(tmp_path / "photos.csv", "\n".join(lines))


def test_img2dataset_reader_rejects_failed_download(output_directory):
    assert read_statuses(output_directory) == [(f"{BASE_URL}/00", "kept"), (f"{BASE_URL}/01", "download_failed")]


def test_img2dataset_image_is_restored_to_original_geometry(output_directory):
    (path,) = read_column(output_directory, "path").values()
    image = load_image(path, 96, create_settings().source)
    assert (image.width, image.height) == (600, 400)
    assert compute_pixel_error(image.pixels, draw_scene()) < 3


def test_center_cropped_image_is_not_cropped_again(tmp_path):
    members = {"00.jpg": encode_image(draw_scene(96, 96)), "00.json": create_download_record("00")}
    write_file(tmp_path / "00000.tar", create_tar(members))
    (path,) = read_column(tmp_path, "path").values()
    assert load_image(path, 96, create_settings().source).pixels.shape == (96, 96, 3)


def test_interrupted_download_keeps_complete_samples(tmp_path):
    data = create_tar({"00.jpg": JPEG, "00.json": create_download_record("00", id="7")}).rstrip(b"\0")
    write_files(tmp_path, {"00000.tar": data + bytes(-len(data) % 512) + b"01.jpg", "00000.parquet": b"PAR1"})
    assert read_statuses(tmp_path) == [("", "truncated"), ("7", "kept")]


def test_urls_command_lists_only_public_photos(url_table):
    lines = CliRunner().invoke(main, ["urls", str(url_table)]).stdout.splitlines()
    assert list(map(json.loads, lines)) == [
        {"id": "007", "url": f"{BASE_URL}/00"},
        {"id": "8", "url": f"{BASE_URL}/01"},
    ]


def test_join_adds_downloaded_images_to_url_table(url_table, tmp_path):
    members = {"00.jpg": JPEG, "00.json": create_download_record("00", id="007")}
    shard_directory = str(write_file(tmp_path / "shards/00000.tar", create_tar(members)).parent)
    photos = read_kept_rows(url_table, join=shard_directory)
    assert read_picture(photos["007"]["path"], create_settings().source) == JPEG
    assert (photos["007"]["tags"], photos["8"]["path"]) == (["a"], None)
    assert len(read_source(url_table, join=shard_directory)) == 3
