import json
import math

import pytest

from tests.sources.corpora import JPEG, get_usage_error, read_kept_rows, write_file, write_files

DOCUMENT = {
    "licenses": [{"id": 1, "name": "Attribution License", "url": "http://creativecommons.org/licenses/by/2.0/"}],
    "images": [
        {"id": 0, "file_name": "a.jpg", "license": 1},
        {"id": 5, "file_name": "a.jpg", "license": 4},
        {"id": 6, "file_name": "a.jpg", "private": True},
    ],
    "annotations": [
        {"id": 1, "image_id": 0, "category_id": 0, "bbox": [0, 0, 1, math.nan]},
        {"id": 2, "image_id": 0, "category_id": 0},
        {"image_id": 0, "segments_info": [{"category_id": 2}]},
    ],
    "categories": [{"id": 0, "name": "hot dog"}, {"id": 2, "name": "sky"}],
}


@pytest.mark.parametrize("indent", [None, 2])
def test_coco_reader_yields_images_with_categories_and_licenses(tmp_path, indent):
    write_files(tmp_path, {"a.jpg": JPEG, "a.json": json.dumps(DOCUMENT, indent=indent)})
    rows = read_kept_rows(tmp_path / "a.json")
    actual = {photo_id: (row["tags"], row["license"]) for photo_id, row in rows.items()}
    assert actual == {"0": (["hot dog", "sky"], "CC BY 2.0"), "5": ([], None)}


def test_truncated_coco_file_raises_usage_error(tmp_path):
    assert "Cannot read" in get_usage_error(write_file(tmp_path / "a.json", json.dumps(DOCUMENT, indent=1)[:-50]))
