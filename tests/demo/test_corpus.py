import csv

import pytest
from PIL import Image

from photogist.demo import generate_corpus


def read_files(directory):
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*.*")}


@pytest.fixture(scope="module", params=range(3))
def generated_rows(request, tmp_path_factory):
    """The rows of a 40-photo dataset for each of three seeds, with absolute paths."""
    directory = tmp_path_factory.mktemp("corpus")
    with generate_corpus(directory, 40, request.param).open() as file:
        return [row | {"path": directory / row["path"]} for row in csv.DictReader(file)]


def test_every_row_has_a_distinct_image(generated_rows):
    assert len({row["path"].read_bytes() for row in generated_rows}) == 40


def test_every_image_is_480_by_320(generated_rows):
    for row in generated_rows:
        with Image.open(row["path"]) as image:
            assert sorted(image.size) == [320, 480]


def test_every_row_has_plausible_metadata(generated_rows):
    for row in generated_rows:
        assert row["tags"]
        assert int(row["faves"]) < int(row["views"])


def test_generate_corpus_depends_only_on_the_seed(tmp_path):
    for name, seed in (("original", 0), ("same-seed", 0), ("new-seed", 1)):
        generate_corpus(tmp_path / name, 14, seed)
    assert read_files(tmp_path / "original") == read_files(tmp_path / "same-seed") != read_files(tmp_path / "new-seed")


def test_generate_corpus_rewrites_only_a_corrupted_file(tmp_path):
    generate_corpus(tmp_path, 6)
    expected_files, corrupted_path = read_files(tmp_path), tmp_path / "images" / "photo-0004.jpg"
    corrupted_path.write_bytes(b"")
    expected_mtimes = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.*") if path != corrupted_path}
    generate_corpus(tmp_path, 6)
    assert read_files(tmp_path) == expected_files
    assert {path: path.stat().st_mtime_ns for path in expected_mtimes} == expected_mtimes
