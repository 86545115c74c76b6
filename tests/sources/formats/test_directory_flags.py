"""Visibility flags, sidecars and people's names in a directory source."""

import unicodedata

import pytest

from photogist.images.metadata_block import MAX_BLOCK_BYTES
from photogist.sources import listing
from photogist.storage import filesystem
from photogist.storage.object_store import StoreError
from tests.images.samples import add_iptc, create_exif, create_xmp, draw_scene, encode_dng, encode_image
from tests.images.test_xmp import create_rdf_bag
from tests.sources.corpora import JPEG, read_column, read_kept_rows, read_statuses, write_files

REJECTED_XMP, RATED_XMP = (create_xmp(attributes=f'xap:Rating="{rating}"') for rating in (-1, 1))
MEDIA_NAMESPACE = 'xmlns:dm="http://ns.adobe.com/xmp/1.0/DynamicMedia/"'
IPTC_NAMESPACE = 'xmlns:e="http://iptc.org/std/Iptc4xmpExt/2008-02-29/"'
LONG_STEM = "Screenshot_20230605-143000_A long application name"


def create_takeout_record(**fields):
    return {"photoTakenTime": {"timestamp": "1686000000"}} | fields


def create_person_jpeg(*keywords, person="Pat Example"):
    elements = create_rdf_bag("e:PersonInImage", person, namespace=IPTC_NAMESPACE)
    return encode_image(xmp=create_xmp(keywords, elements=elements))


def read_reasons(directory, **options):
    return [status for _, status in read_statuses(directory, **options) if status != "duplicate"]


@pytest.mark.parametrize(
    ("name", "content", "expected_reason"),
    [
        ("a.xmp", REJECTED_XMP, "rejected"),
        ("a.xmp", create_xmp(attributes=f'{MEDIA_NAMESPACE} dm:pick="-1"'), "rejected"),
        ("a.xmp", create_xmp(attributes=f'{MEDIA_NAMESPACE} dm:good="False"'), "rejected"),
        ("a.xmp", create_xmp(attributes=f'{MEDIA_NAMESPACE} dm:pick="1" dm:good="true"'), "kept"),
        ("a.xmp", create_xmp(attributes='digiKam:PickLabel="1"'), "rejected"),
        ("a.xmp", create_xmp(attributes='digiKam:PickLabel="3"'), "kept"),
        ("a.xmp", create_xmp(["Private"]), "private"),
        ("a.xmp", create_xmp(["private jet"]), "kept"),
        ("a.jpg", add_iptc(encode_image(xmp=create_xmp(["boat"])), [b"PRIVATE"]), "private"),
        ("a.jpg.pp3", "[General]\nRank=0\nInTrash=true\n", "rejected"),
        ("a.jpg.pp3", "[General]\nRank=0\nInTrash=false\n", "kept"),
        ("a.jpg.json", create_takeout_record(trashed=True), "private"),
        ("a.jpg.json", create_takeout_record(archived=True), "private"),
        ("a.jpg.json", create_takeout_record(inLockedFolder=True), "private"),
        ("a.jpg.json", create_takeout_record(trashed=False, archived=None), "kept"),
        ("a.json", {"is_public": None}, "private"),
        ("a.json", {"nsfw": 1, "safety_level": 0}, "unsafe"),
        ("a.json", '{"score": NaN}', "kept"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_flag_sets_reason(tmp_path, name, content, expected_reason):
    assert read_reasons(write_files(tmp_path, {"a.jpg": JPEG, name: content})) == [expected_reason]


def test_admit_accepts_flagged_photo(tmp_path):
    assert read_reasons(write_files(tmp_path, {"a.jpg": JPEG, "a.xmp": REJECTED_XMP}), admit=["rejected"]) == ["kept"]


@pytest.mark.parametrize(
    "contents",
    [
        {"a.dng": encode_dng(draw_scene()), "a.dng.xmp": REJECTED_XMP, "a.jpg.xmp": RATED_XMP},
        {"a.jpg": encode_image(xmp=REJECTED_XMP), "a.jpg.xmp": RATED_XMP},
        {"a.xmp": REJECTED_XMP, "a-edited.jpg": encode_image(xmp=RATED_XMP)},
        {"a-edited.jpg": encode_image(xmp=REJECTED_XMP)},
    ],
)
def test_rejection_of_any_file_applies_to_shot(tmp_path, contents):
    assert read_reasons(write_files(tmp_path, {"a.jpg": JPEG} | contents)) == ["rejected"]


@pytest.mark.parametrize(
    "contents",
    [
        {"a.xmp": REJECTED_XMP[:200]},
        {"a.xmp": b""},
        {"a.xmp": RATED_XMP + b" " * MAX_BLOCK_BYTES},
        {"a.jpg.json": '{"title": "a.jpg", "tra'},
        {"a.jpg.pp3": "\0\0"},
        {"a.jpg": encode_image(xmp=REJECTED_XMP[:200])},
        {"a.dng": encode_dng(draw_scene(), xmp=REJECTED_XMP[:200])},
        {"a-edited.jpg": JPEG, "a.jpg.xmp": b"<"},
    ],
)
def test_corrupt_metadata_rejects_photo_as_unreadable(tmp_path, contents):
    assert read_reasons(write_files(tmp_path, {"a.jpg": JPEG} | contents), admit=["rejected"]) == ["unreadable"]


def test_dangling_sidecar_rejects_photo_as_unreadable(tmp_path):
    (write_files(tmp_path, {"a.jpg": JPEG}) / "a.xmp").symlink_to("absent")
    assert read_reasons(tmp_path) == ["unreadable"]


def test_empty_raw_file_does_not_reject_jpeg(tmp_path):
    assert read_reasons(write_files(tmp_path, {"a.jpg": JPEG, "a.dng": b""})) == ["kept"]


@pytest.mark.parametrize("failing_name", ["a.xmp", "a.dng", "b.dat"])
def test_store_error_propagates(tmp_path, monkeypatch, failing_name):
    write_files(tmp_path, {"a.jpg": JPEG, failing_name: JPEG})
    open_file = filesystem.open_file

    def open_or_fail(location, *arguments):
        if location.endswith(failing_name):
            raise StoreError("503")
        return open_file(location, *arguments)

    monkeypatch.setattr(filesystem, "open_file", open_or_fail)
    with pytest.raises(StoreError):
        read_statuses(tmp_path)


@pytest.mark.parametrize(
    ("image_name", "sidecar_name"),
    [
        ("a.jpg", "a.jpg.supplemental-metadata.json"),
        ("a.jpg", "a.jpg.supplemen.json"),
        ("a.jpg", "a.jpg..json"),
        ("a.jpg", "a.jpg.métadonnées supplémentaires.json"),
        ("a.jpg", "a.json"),
        ("a(1).jpg", "a.jpg(1).json"),
        ("a(1).jpg", "a.jpg.supplemental-metadata(1).json"),
        ("a(1).jpg", "a(1).jpg.json"),
        ("a-edited.jpg", "a.HEIC.json"),
        ("a-bewerkt(2).jpg", "a.jpg(2).json"),
        ("PXL_1.MP.jpg", "PXL_1.MP.jpg.json"),
        (f"{LONG_STEM[:44]}.jpg", f"{LONG_STEM[:44]}.j.json"),
        (f"{LONG_STEM[:47]}.jpg", f"{LONG_STEM[:46]}.json"),
        (f"{LONG_STEM[:47]}(1).jpg", f"{LONG_STEM[:46]}(1).json"),
        (f"{LONG_STEM}-edited.jpg", f"{LONG_STEM[:46]}.json"),
        (unicodedata.normalize("NFD", "Zürich.jpg"), "Zürich.jpg.json"),
        ("Takeout/Photos/Trip/a.jpg", "Takeout 2/Photos/Trip/a.jpg.json"),
    ],
)
def test_takeout_sidecar_matches_image(tmp_path, image_name, sidecar_name):
    write_files(tmp_path, {image_name: JPEG, sidecar_name: create_takeout_record(trashed=True)})
    assert read_reasons(tmp_path) == ["private"]


def test_numbered_sidecar_applies_only_to_numbered_image(tmp_path):
    write_files(tmp_path, {"a.jpg": JPEG, "a(1).jpg": JPEG, "a.jpg(1).json": create_takeout_record(trashed=True)})
    assert list(read_kept_rows(tmp_path)) == ["a.jpg"]


def test_title_distinguishes_sidecars_with_equal_truncated_names(tmp_path):
    public_name, trashed_name = f"{LONG_STEM}1.jpg", f"{LONG_STEM}2.jpg"
    write_files(tmp_path, {
        public_name: JPEG, f"{LONG_STEM[:46]}.json": create_takeout_record(title=public_name),
        trashed_name: JPEG, f"{LONG_STEM[:46]}(1).json": create_takeout_record(title=trashed_name, trashed=True),
    })  # fmt: skip
    assert list(read_kept_rows(tmp_path)) == [public_name]


def test_takeout_trash_directory_is_private_without_sidecar(tmp_path):
    write_files(tmp_path, {"Takeout/Google Fotos/Papierkorb/a.jpg": JPEG, "Archive/a.jpg": JPEG})
    assert list(read_kept_rows(tmp_path)) == ["Archive/a.jpg"]


def test_takeout_favorite_is_one_fave(tmp_path):
    write_files(tmp_path, dict.fromkeys(["a.jpg", "b.jpg", "c.jpg"], JPEG))
    write_files(tmp_path, {"a.jpg.json": create_takeout_record(favorited=True), "b.jpg.json": create_takeout_record()})
    assert read_column(tmp_path, "faves") == {"a.jpg": 1, "b.jpg": 0, "c.jpg": None}


@pytest.mark.parametrize(
    ("exif_date", "expected_date"),
    [
        ("", "2023-06-05T21:20:00"),
        ("2023:06:05 23:20:00", "2023-06-05T23:20:00"),
        ("2000:01:01 00:00:00", "2023-06-05T21:20:00"),
    ],
)
def test_takeout_date_applies_unless_exif_has_its_local_time(tmp_path, exif_date, expected_date):
    jpeg = encode_image(exif=create_exif(DateTimeOriginal=exif_date))
    write_files(tmp_path, {"a.jpg": jpeg, "a.jpg.json": create_takeout_record()})
    assert read_column(tmp_path, "date_taken") == {"a.jpg": expected_date}


def test_hierarchies_are_merged_without_duplicates_or_darktable_tags(tmp_path):
    elements = create_rdf_bag("lr:hierarchicalSubject", "Places|Oslo", "darktable|format|nef")
    elements += create_rdf_bag("digiKam:TagsList", "Sea/boat")
    packet = create_xmp(["Boat", "Oslo", "nef", "darktable", "format"], elements=elements)
    write_files(tmp_path, {"a.jpg": JPEG, "a.xmp": packet})
    expected = ["Boat", "Oslo", "Places", "Sea", "keyword:parent=Places", "keyword:parent=Sea"]
    assert read_column(tmp_path, "tags") == {"a.jpg": expected}


def test_keywords_below_people_are_not_tags(tmp_path):
    write_files(tmp_path, {"a.jpg": JPEG, "a.xmp": create_xmp(["Pat", "Example", "People|Example|Pat", "boat"])})
    assert read_column(tmp_path, "tags") == {"a.jpg": ["boat"]}


def test_takeout_people_are_not_tags(tmp_path):
    record = create_takeout_record(people=[{"name": "Pat Example"}])
    write_files(tmp_path, {"Pat Example/a.jpg": JPEG, "Pat Example/a.jpg.json": record})
    assert read_column(tmp_path, "tags") == {"Pat Example/a.jpg": []}


@pytest.mark.parametrize("split_bytes", [1, 4_000_000])
def test_name_marked_on_one_photo_is_removed_from_others(tmp_path, split_bytes):
    write_files(tmp_path, {"a.jpg": create_person_jpeg("Pat Example"), "b.jpg": create_person_jpeg(person="Rose")})
    write_files(tmp_path, {"c.jpg": encode_image(xmp=create_xmp(["pat example", "rose"]))})
    assert read_column(tmp_path, "tags", split_bytes=split_bytes) == {"a.jpg": [], "b.jpg": [], "c.jpg": ["rose"]}
    expected = {"a.jpg": ["@Pat Example"], "b.jpg": ["@Rose"], "c.jpg": ["rose", "@pat example"]}
    assert read_column(tmp_path, "tags", split_bytes=split_bytes, people=True) == expected


def test_people_setting_keeps_names_as_prefixed_tags(tmp_path):
    write_files(tmp_path, {"a.jpg": create_person_jpeg("Pat Example", "boat")})
    assert read_column(tmp_path, "tags", people=True) == {"a.jpg": ["boat", "@Pat Example"]}


def test_raw_file_above_max_bytes_does_not_reject_jpeg(tmp_path):
    write_files(tmp_path, {"a.jpg": JPEG, "a.dng": encode_dng(draw_scene())})
    assert read_reasons(tmp_path, max_bytes=len(JPEG)) == ["kept"]


def test_bundle_in_object_store_is_skipped(monkeypatch, caplog):
    names = ["a.jpg", "Main.photoslibrary/originals/0/b.jpg", "#Recycle/c.jpg"]
    monkeypatch.setattr(
        listing, "list_files", lambda directory: dict.fromkeys(names, filesystem.FileStatus(False, 1, 0))
    )
    assert list(listing.walk_files("s3://bucket/photos")) == ["a.jpg"]
    assert "s3://bucket/photos/Main.photoslibrary is a library" in caplog.text
