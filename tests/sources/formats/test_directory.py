import os
import unicodedata

import pytest

from photogist.images.loader import load_image
from tests.images.samples import add_iptc, create_xmp, draw_scene, encode_dng, encode_image
from tests.sources.corpora import (
    JPEG,
    create_settings,
    get_usage_error,
    read_column,
    read_kept_rows,
    read_statuses,
    write_file,
    write_files,
)


def create_rating_xmp(rating):
    return create_xmp(attributes=f'xap:Rating="{rating}"')


def test_directory_reader_finds_images_with_any_name(tmp_path):
    image_names = ["_DSC0001.JPG", "_raw/a b [1].jpeg", "no extension", "100%#!tar/0-9/x.jpg"]
    paths = read_column(write_files(tmp_path, dict.fromkeys(image_names, JPEG)), "path")
    assert sorted(paths) == sorted(image_names)
    assert {load_image(path, 96, create_settings().source).width for path in paths.values()} == {96}


def test_directory_reader_skips_ignored_files(tmp_path):
    ignored_names = ["._a.jpg", "@eaDir/a.jpg", ".thumbnails/a.jpg", "x.lrdata/a.jpg", "$Recycle.Bin/a.jpg"]
    ignored_names += ["RECYCLER/a.jpg", "@Recently-Snapshot/x/a.jpg", "#SNAPSHOT/a.jpg"]
    write_files(tmp_path, dict.fromkeys(["a.jpg", *ignored_names], JPEG) | {"README": "text", "stub": b"II*\0"})
    assert read_statuses(tmp_path) == [("a.jpg", "kept")]


def test_directory_reader_rejects_unusable_files(tmp_path):
    write_files(tmp_path, {"empty.jpg": b"", "page.jpg": "<html>", "clip.MOV": b"video"})
    assert read_statuses(tmp_path) == [("clip.MOV", "video"), ("empty.jpg", "empty"), ("page.jpg", "undecodable")]


def test_directory_reader_rejects_file_above_max_bytes(tmp_path):
    write_file(tmp_path / "a.jpg", JPEG)
    assert read_statuses(tmp_path, max_bytes=len(JPEG) - 1) == [("a.jpg", "too_large")]


def test_directory_reader_escapes_non_utf8_name(tmp_path):
    write_file(tmp_path / os.fsdecode(b"caf\xe9/a.jpg"), JPEG)
    (row,) = read_kept_rows(tmp_path).values()
    assert (row["photo_id"], row["tags"]) == ("caf\\xe9/a.jpg", ["caf\\xe9"])
    assert load_image(row["path"], 96, create_settings().source).width == 96


def test_directory_reader_follows_symlinks_once(tmp_path):
    write_files(tmp_path, {"photos/real/a.jpg": JPEG, "external/b.jpg": JPEG})
    directory = tmp_path / "photos"
    for name, target in {"alias": "real", "real/loop": "..", "link": "../external", "broken.jpg": "absent"}.items():
        (directory / name).symlink_to(target)
    assert read_statuses(directory) == [("broken.jpg", "missing"), ("link/b.jpg", "kept"), ("real/a.jpg", "kept")]


def test_directory_reader_never_opens_pipes(tmp_path):
    write_files(tmp_path, {"a.jpg": JPEG, "b.jpg": JPEG})
    for name in ("pipe.jpg", "pipe", "b.xmp"):
        os.mkfifo(tmp_path / name)
    assert read_statuses(tmp_path) == [("a.jpg", "kept"), ("b.jpg", "unreadable"), ("pipe.jpg", "unreadable")]


def test_directory_reader_applies_keyword_precedence(tmp_path):
    tagged_jpeg = add_iptc(encode_image(xmp=create_xmp(["embedded"])), [b"iptc"])
    write_files(tmp_path / "Trips/Oslo", {
        "a.jpg": tagged_jpeg, "a.jpg.xmp": create_xmp(["file sidecar"]), "a.xmp": create_xmp(["stem sidecar"]),
        "b.jpg": tagged_jpeg, "b.XMP": create_xmp(["stem sidecar"]),
        "c.jpg": tagged_jpeg, "c.xmp": create_rating_xmp(3),
        "d.jpg": add_iptc(JPEG, [b"iptc"]),
        "e.jpg": JPEG,
    })  # fmt: skip
    expected = [["file sidecar"], ["stem sidecar"], ["embedded"], ["iptc"], ["Trips", "Oslo"]]
    assert list(read_column(tmp_path, "tags").values()) == expected


def test_topics_column_accepts_parent_directory(tmp_path):
    write_files(tmp_path, {"Trips/Oslo/a.jpg": JPEG, "b.jpg": JPEG})
    assert read_column(tmp_path, "context", topics="folder") == {"Trips/Oslo/a.jpg": "Trips/Oslo", "b.jpg": None}


def test_sidecar_rating_overrides_embedded_stars(tmp_path):
    rated_jpeg = encode_image(xmp=create_rating_xmp(2))
    write_files(tmp_path, {"a.jpg": rated_jpeg, "b.jpg": rated_jpeg, "c.jpg": rated_jpeg})
    write_files(tmp_path, {"b.xmp": create_rating_xmp(0), "c.xmp": create_rating_xmp(4)})
    assert read_column(tmp_path, "rating") == {"a.jpg": 2, "b.jpg": None, "c.jpg": 4}


def test_directory_reader_merges_raw_file_into_image_with_same_stem(tmp_path):
    dng, rejected_dng = encode_dng(draw_scene()), encode_dng(draw_scene(), xmp=create_rating_xmp(-1))
    write_files(tmp_path, {"a.DNG": dng, "a.JPG": JPEG, "a.DNG.xmp": create_xmp(["boat"]), "b.dng": dng})
    write_files(tmp_path, {"c/a.dng": dng, "d.dng": rejected_dng, "d.jpg": JPEG, "d.png": JPEG})
    assert read_column(tmp_path, "tags") == {"a.JPG": ["boat"], "b.dng": [], "c/a.dng": ["c"]}
    assert [photo_id for photo_id, status in read_statuses(tmp_path) if status == "duplicate"] == ["a.JPG", "d.jpg"]


def test_fingerprint_depends_only_on_image_file(tmp_path):
    write_file(tmp_path / "a.jpg", JPEG)
    initial_fingerprints = read_column(tmp_path, "fingerprint")
    write_file(tmp_path / "a.xmp", create_xmp(["boat"]))
    assert read_column(tmp_path, "fingerprint") == initial_fingerprints
    write_file(tmp_path / "a.jpg", encode_image(draw_scene(50, 50)))
    assert read_column(tmp_path, "fingerprint") != initial_fingerprints


def test_directory_reader_finds_images_by_content(tmp_path):
    write_files(tmp_path, {"scan.dat": JPEG, "2023.06.05": JPEG, "2023.06.06": JPEG, "scan.txt": "A caption"})
    assert list(read_kept_rows(tmp_path)) == ["2023.06.05", "2023.06.06", "scan.dat"]


def test_directory_reader_ignores_dangling_link_to_other_file(tmp_path):
    write_file(tmp_path / "a.jpg", JPEG)
    (tmp_path / "notes.txt").symlink_to("absent")
    assert read_statuses(tmp_path) == [("a.jpg", "kept")]


def test_directory_reader_skips_bundle_with_warning(tmp_path, caplog):
    write_files(tmp_path, {"a.jpg": JPEG, "Main.PhotosLibrary/originals/b.jpg": JPEG})
    (tmp_path / "link").symlink_to("Main.PhotosLibrary/originals")
    assert read_statuses(tmp_path) == [("a.jpg", "kept")]
    assert "Export the photos from Photos" in caplog.text


def test_bundle_as_source_requires_explicit_format(tmp_path):
    directory = write_files(tmp_path / "Main.photoslibrary/originals", {"0/b.jpg": JPEG})
    assert "Export the photos from Photos" in get_usage_error(directory)
    assert read_statuses(directory, format="folder") == [("0/b.jpg", "kept")]


EDIT_NAMES = [
    ("PXL_1.jpg", "PXL_1-edited.jpg"),
    ("IMG_0002.HEIC", "IMG_E0002.JPG"),
    ("a(1).jpg", "a-bearbeitet(1).jpg"),
    (unicodedata.normalize("NFD", "été.jpg"), "été-modifié.jpg"),
    ("a.dng", "a-Edit-2.tif"),
    ("a-Edit.jpg", "a-Edit-Edit.jpg"),
    ("a.jpg", "a_v1.jpg"),
    ("x" * 43 + ".jpg", "x" * 43 + "-edi.jpg"),
    ("a.jpg_original", "a.jpg"),
    ("a.thm", "a.dng"),
    ("Takeout/Photos/Trip/a.jpg", "Takeout 2/Photos/Trip/a-edited.jpg"),
]


@pytest.mark.parametrize(("original_name", "edit_name"), EDIT_NAMES)
def test_edit_replaces_original(tmp_path, original_name, edit_name):
    write_files(tmp_path, {original_name: JPEG, edit_name: JPEG})
    assert read_statuses(tmp_path) == [(edit_name, "duplicate"), (edit_name, "kept")]
    assert read_column(tmp_path, "path") == {edit_name: str(tmp_path / edit_name)}


def test_original_does_not_replace_unusable_edit(tmp_path):
    write_files(tmp_path, {"a.jpg": JPEG, "a-edited.jpg": b""})
    assert read_statuses(tmp_path) == [("a-edited.jpg", "duplicate"), ("a-edited.jpg", "empty")]


def test_edit_inherits_missing_fields_from_original(tmp_path):
    original = encode_image(xmp=create_xmp(["boat"], 'xap:Rating="2"'))
    write_files(tmp_path, {"a.jpg": original, "a-edited.jpg": encode_image(xmp=create_rating_xmp(5))})
    (row,) = read_kept_rows(tmp_path).values()
    assert (row["tags"], row["rating"]) == (["boat"], 5)


def test_license_is_first_recognized_xmp_property(tmp_path):
    attributes = 'xmlns:r="http://ns.adobe.com/xap/1.0/rights/" r:WebStatement="https://example.invalid/terms"'
    write_files(tmp_path, {"a.jpg": JPEG, "a.xmp": create_xmp(attributes=f'{attributes} r:UsageTerms="CC BY 4.0"')})
    assert read_column(tmp_path, "license", licenses=["CC BY"]) == {"a.jpg": "CC BY 4.0"}
