import pytest

from photogist.images.loader import load_image
from photogist.sources import read_picture
from tests.images.samples import ORIENTATION_TRANSFORMS, compute_pixel_error, create_exif, draw_scene, encode_image
from tests.sources.corpora import (
    JPEG,
    create_export_record,
    create_settings,
    create_zip,
    get_usage_error,
    read_kept_rows,
    read_statuses,
    write_file,
    write_files,
)


@pytest.fixture(params=["zipped", "extracted"])
def export_directory(request, tmp_path):
    geo = [{"latitude": "41901000", "longitude": "-12483000"}]
    records = {
        **create_export_record("90000001", count_faves="2", geo=geo, tags=[{"tag": "Old Town"}]),
        **create_export_record("90000002", privacy="friend & family"),
        **create_export_record("90000003", safety="moderate"),
        **create_export_record("90000004"),
        **create_export_record("90000005"),
        **create_export_record("90000006", privacy=None),
        "photo_90000007.json": "{",
        "account_profile.json": "{}",
    }
    media = {"90000001_00000000e1_o.jpg": JPEG, "copy-of-90000004_90000002_o.jpg": JPEG, "x_90000003_o.jpg": JPEG}
    media |= {"a-clip_90000005.mov": b"video", "like-90000004_90000099_o.jpg": JPEG}
    for name, contents in {"7_ab_part1": records, "data-download-1": media}.items():
        if request.param == "zipped":
            write_file(tmp_path / f"{name}.zip", create_zip(contents))
        else:
            write_files(tmp_path / name, contents)
    return tmp_path


def test_export_reader_assigns_status_to_every_photo(export_directory):
    expected = ["kept", "private", "unsafe", "missing", "video", "private", "malformed", "no_record"]
    assert [status for _, status in read_statuses(export_directory)] == expected


def test_export_reader_parses_record(export_directory):
    (photo,) = read_kept_rows(export_directory, coordinates=True).values()
    assert (photo["owner"], photo["tags"], photo["faves"], photo["longitude"]) == ("1@N00", ["Old Town"], 2, -12.483)
    assert read_picture(photo["path"], create_settings().source) == JPEG


def test_export_without_records_raises_usage_error(tmp_path):
    write_file(tmp_path / "data-download-1.zip", create_zip({"x_90000001_o.jpg": JPEG}))
    assert "which photos are private" in get_usage_error(tmp_path)


def test_truncated_export_zip_raises_usage_error(tmp_path):
    write_file(tmp_path / "data-download-1.zip", create_zip({"x_90000001_o.jpg": JPEG}))
    write_file(tmp_path / "7_ab_part1.zip", create_zip(create_export_record("90000001"))[:-30])
    assert "Download it again" in get_usage_error(tmp_path)


@pytest.mark.parametrize(
    ("rotation", "stored_orientation", "has_exif"), [(90, 6, False), ("180", 3, False), (270, 8, False), (90, 6, True)]
)
def test_export_rotation_is_applied_once(tmp_path, rotation, stored_orientation, has_exif):
    options = {"exif": create_exif(Orientation=stored_orientation)} if has_exif else {}
    jpeg = encode_image(ORIENTATION_TRANSFORMS[stored_orientation](draw_scene()), **options)
    write_file(tmp_path / "data-download-1.zip", create_zip({"x_90000001_o.jpg": jpeg}))
    write_files(tmp_path, create_export_record("90000001", rotation=rotation))
    pixels = load_image(read_kept_rows(tmp_path)["90000001"]["path"], 96, create_settings().source).pixels
    assert compute_pixel_error(pixels, draw_scene()) < 3
