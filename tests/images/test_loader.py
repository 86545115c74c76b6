import os
import re

import pytest

from photogist.images.formats import ImageError
from photogist.images.loader import (
    CONTAINER_PATTERN,
    format_parquet_path,
    format_resized_path,
    format_tar_path,
    format_zip_path,
    get_image_filename,
    load_image,
)
from photogist.settings.source import SourceSettings
from photogist.sources import read_picture
from tests.sources.corpora import JPEG, create_zip, write_file, write_files


def get_failure_reason(path, **settings):
    with pytest.raises(ImageError) as exception_info:
        load_image(str(path), 64, SourceSettings(**settings))
    return exception_info.value.reason


@pytest.mark.parametrize(
    ("path_template", "expected_reason"),
    [
        ("{}/notes.jpg", "undecodable"),
        ("{}/notes.jpg#!zip/a.jpg", "undecodable"),
        ("{}/notes.jpg#!parquet/image/0", "undecodable"),
        ("{}/pipe", "unreadable"),
        ("{}/pipe#!tar/0-9/a", "unreadable"),
        ("{}", "unreadable"),
        ("https://example.invalid/a.jpg", "unreadable"),
        ("{}/a.zip#!zip/../notes.jpg", "missing"),
        ("a\0b", "missing"),
        ("", "missing"),
    ],
)
def test_load_image_rejects_path_of_non_image(tmp_path, path_template, expected_reason):
    os.mkfifo(tmp_path / "pipe")
    write_files(tmp_path, {"notes.jpg": "a secret", "a.zip": create_zip({"a.jpg": JPEG})})
    assert get_failure_reason(path_template.format(tmp_path)) == expected_reason


def test_load_image_rejects_file_above_max_bytes(tmp_path):
    assert get_failure_reason(write_file(tmp_path / "a.jpg", JPEG), max_bytes=len(JPEG) - 1) == "too_large"


def test_load_image_applies_max_bytes_to_uncompressed_zip_member(tmp_path):
    archive = write_file(tmp_path / "a.zip", create_zip({"a.jpg": bytes(10**6)}))
    assert get_failure_reason(f"{archive}#!zip/a.jpg", max_bytes=10**5) == "too_large"


def test_read_picture_accepts_file_of_max_bytes(tmp_path):
    path = write_file(tmp_path / "a.jpg", JPEG)
    assert read_picture(path=str(path), settings=SourceSettings(max_bytes=len(JPEG))) == JPEG


@pytest.mark.parametrize(
    ("path", "expected_name"),
    [
        ("/d/Città 1.JPG", "Città_1.JPG"),
        ("/d/a.jpg#!resized/4x3/1", "a.jpg"),
        ("/d/-rf.html", "rf_html.jpg"),
        ("s3://b/0.tar#!tar/0000000000512-9/x/..\\..\\a.png#!resized/4x3/1", "_a.png"),
        ("/d/a.zip#!zip/../..", "_.jpg"),
        ("/d/train.parquet#!parquet/image/0000000012", "train-12.jpg"),
    ],
)
def test_get_image_filename_sanitizes_name(path, expected_name):
    assert get_image_filename(path) == expected_name


@pytest.mark.parametrize(
    ("path", "is_in_container"),
    [
        ("/d/a.jpg", False),
        ("/d/a.tar/zip/a.jpg", False),
        (format_tar_path("s3://b/0.tar", 512, 9, "a.png"), True),
        (format_zip_path("/d/a.zip", "a.jpg"), True),
        (format_parquet_path("/d/train.parquet", "image", 12), True),
    ],
)
def test_container_pattern_matches_only_container_paths(path, is_in_container):
    # Spark's `rlike`, which applies the pattern in a build, has the semantics of `re.search`.
    assert bool(re.search(CONTAINER_PATTERN, path)) == is_in_container
    assert bool(re.search(CONTAINER_PATTERN, format_resized_path(path, 4, 3, 1))) == is_in_container


def test_container_paths_sort_in_storage_order():
    positions = [9, 10, 512, 10**9]
    tar_paths = [format_tar_path("/d/0.tar", offset, 9, "a.jpg") for offset in positions]
    parquet_paths = [format_parquet_path("/d/0.parquet", "image", row_index) for row_index in positions]
    assert (sorted(tar_paths), sorted(parquet_paths)) == (tar_paths, parquet_paths)
