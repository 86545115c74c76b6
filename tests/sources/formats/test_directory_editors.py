"""The crops, flags and directory layouts that editors and photo managers write in a directory source."""

import json
import unicodedata

import pytest

from tests.images.samples import create_xmp, draw_scene, encode_dng, encode_image
from tests.sources.corpora import JPEG, read_column, read_kept_rows, read_source, read_statuses, write_files

DNG = encode_dng(draw_scene())
CROP_ATTRIBUTES = 'xmlns:crs="http://ns.adobe.com/camera-raw-settings/1.0/" crs:HasCrop="True"'
CROP_XMP = create_xmp(attributes=CROP_ATTRIBUTES)
LIGHTROOM_EXPORT = encode_image(xmp=create_xmp(attributes=f'{CROP_ATTRIBUTES} crs:AlreadyApplied="True"'))
REJECTED_XMP_TEXT = create_xmp(attributes='xap:Rating="-1"').decode()
CROP_PROFILE = "[General]\nInTrash=false\n[Crop]\nEnabled=true\n"


def create_darktable_xmp(*steps, history_end=None):
    items = "".join(f'<rdf:li dt:operation="{operation}" dt:enabled="{enabled}"/>' for operation, enabled in steps)
    attributes = f'xmlns:dt="http://darktable.sf.net/" dt:xmp_version="5" dt:history_end="{history_end or len(steps)}"'
    return create_xmp(attributes=attributes, elements=f"<dt:history><rdf:Seq>{items}</rdf:Seq></dt:history>")


DARKTABLE_CROP = create_darktable_xmp(("exposure", 1), ("crop", 1))


def read_reasons(directory, contents, **options):
    """Return the statuses, other than `duplicate`, of a directory with `a.jpg` and `contents`."""
    statuses = read_statuses(write_files(directory, {"a.jpg": JPEG} | contents), **options)
    return [status for _, status in statuses if status != "duplicate"]


@pytest.mark.parametrize(
    "contents",
    [
        {"a.jpg": encode_image(xmp=CROP_XMP)},
        {"a.dng": DNG, "a.xmp": CROP_XMP},
        {"a.jpg.xmp": DARKTABLE_CROP},
        {"a.jpg.xmp": create_darktable_xmp(("clipping", 1))},
        {"a.jpg": LIGHTROOM_EXPORT, "a.jpg.xmp": DARKTABLE_CROP},
        {"a.jpg.pp3": CROP_PROFILE},
        {".picasa.ini": "[a.jpg]\ncrop=rect64(5a491bc4dd659056)\n"},
    ],
)
def test_unapplied_crop_rejects_photo(tmp_path, contents):
    assert read_reasons(tmp_path, contents) == ["cropped"]


@pytest.mark.parametrize(
    "contents",
    [
        {"a.jpg": LIGHTROOM_EXPORT, "a.dng": DNG, "a.xmp": CROP_XMP},
        {"a.xmp": CROP_XMP, "a-Edit.jpg": JPEG},
        {"a.jpg": encode_image(xmp=DARKTABLE_CROP), "a.dng": DNG, "a.dng.xmp": DARKTABLE_CROP},
        {"a.jpg.xmp": create_darktable_xmp(("crop", 1), ("crop", 0))},
        {"a.jpg.xmp": create_darktable_xmp(("exposure", 1), ("crop", 1), history_end=1)},
        {"a.jpg.out.pp3": CROP_PROFILE},
    ],
)
def test_applied_or_undone_crop_keeps_photo(tmp_path, contents):
    assert read_reasons(tmp_path, contents) == ["kept"]


def test_admitting_crops_does_not_admit_rejected_photos(tmp_path):
    contents = {"a.xmp": CROP_XMP, "b.jpg": JPEG, "b.jpg.pp3": "[General]\nInTrash=true\n"}
    assert read_reasons(tmp_path, contents, admit=("cropped",)) == ["kept", "rejected"]


def test_crop_detail_names_sidecar(tmp_path):
    (row,) = read_source(write_files(tmp_path, {"a.jpg": JPEG, "a.xmp": CROP_XMP}))
    assert row["detail"].startswith("a.xmp records a crop")


@pytest.mark.parametrize(
    ("contents", "expected_reason"),
    [
        ({".picasa.ini": "[A.JPG]\r\nhidden=yes\r\n[b.jpg]\r\n[A.JPG]\r\nstar=yes\r\n"}, "private"),
        ({"Picasa.ini": "\ufeff[Picasa]\nP2category=Hidden Folders\n"}, "private"),
        ({".picasa.ini": "[Picasa]\nP2category=Folders on Disk\n[b.jpg]\nhidden=yes\n"}, "kept"),
        ({".picasa.ini": ""}, "kept"),
        ({".picasa.ini": "[a.jpg]\nhidden=yes\n".encode("utf-16")}, "unreadable"),
        ({"a.yml": "UID: p1\nPrivate: true\n"}, "private"),
        ({"a.yml": "DeletedAt: 2023-06-05T14:30:00Z\r\n"}, "private"),
        ({"a.yml": "Private: false\nDeletedAt: null\nDetails:\n  Hidden: true\n"}, "kept"),
        ({"a.yml": "Private: true\n".encode("utf-16")}, "unreadable"),
        ({"a.jpg.json": [{"SourceFile": "a.jpg", "XMP:Rating": -1}]}, "rejected"),
        ({"a.xmp": create_xmp(attributes='xap:Label="Reject"')}, "rejected"),
        ({"A.JPG.XMP": REJECTED_XMP_TEXT.encode("utf-16")}, "rejected"),
        ({"a.xmp": REJECTED_XMP_TEXT.encode("utf-8-sig")}, "rejected"),
        ({"a.jpg.JSON": json.dumps({"trashed": True}).encode("utf-16")}, "private"),
    ],
)
def test_sidecar_variant_sets_reason(tmp_path, contents, expected_reason):
    assert read_reasons(tmp_path, contents) == [expected_reason]


def test_picasa_section_matches_nfd_name_in_its_directory_only(tmp_path):
    name = unicodedata.normalize("NFD", "été.jpg")
    write_files(tmp_path, {name: JPEG, f"trip/{name}": JPEG, "trip/.picasa.ini": "[été.jpg]\nhidden=yes\n"})
    assert list(read_kept_rows(tmp_path)) == [name]


def test_picasa_original_is_duplicate_of_edit(tmp_path):
    names = ["picasa/a.jpg", "picasa/Originals/a.jpg", "other/a.jpg", "other/Originals/a.jpg"]
    write_files(tmp_path, dict.fromkeys(names, JPEG) | {"picasa/Picasa.ini": ""})
    assert set(read_kept_rows(tmp_path)) == set(names) - {"picasa/Originals/a.jpg"}


@pytest.mark.parametrize(
    ("directory_name", "expected_reason"),
    [
        ("PRIVATE/2023", "private"),
        ("iCloud/Recently Deleted", "private"),
        ("shoot/_Rejected", "rejected"),
        ("Takeout/Google Fotos/Carpeta privada", "private"),
        ("private jets", "kept"),
    ],
)
def test_directory_name_sets_reason(tmp_path, directory_name, expected_reason):
    name = f"{directory_name}/a.jpg"
    assert read_statuses(write_files(tmp_path, {name: JPEG})) == [(name, expected_reason)]


def test_directory_above_source_is_not_flag(tmp_path):
    assert read_reasons(tmp_path / "private", {}) == ["kept"]


@pytest.mark.parametrize(("edit_names", "has_warning"), [([], True), (["IMG_E0001.JPG"], False)])
def test_aae_without_edited_copy_logs_warning(tmp_path, caplog, edit_names, has_warning):
    read_statuses(write_files(tmp_path, dict.fromkeys(["IMG_0001.JPG", *edit_names], JPEG) | {"IMG_0001.AAE": "<"}))
    assert ("no edited copy: 1, such as IMG_0001.JPG" in caplog.text) == has_warning


def test_exiftool_people_are_not_tags(tmp_path):
    record = [{"XMP:PersonInImage": "Pat Example"}]
    write_files(tmp_path, {"a.jpg": encode_image(xmp=create_xmp(["Pat Example", "boat"])), "a.jpg.json": record})
    assert read_column(tmp_path, "tags") == {"a.jpg": ["boat"]}


@pytest.mark.parametrize("suffix", ["-отредактировано", "-đã chỉnh sửa", "-düzenlendi"])
def test_translated_edit_replaces_original(tmp_path, suffix):
    write_files(tmp_path, {"a.jpg": JPEG, f"a{suffix}.jpg": JPEG})
    assert list(read_kept_rows(tmp_path)) == [f"a{suffix}.jpg"]
