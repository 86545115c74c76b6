"""The `photogist export` command."""

import hashlib
import json
import shutil

import pytest
from click.testing import CliRunner

from photogist import edit_photos, edit_topics
from photogist.cli.main import main
from photogist.explorer import export
from photogist.tables import DUPLICATES
from tests.explorer.api_support import append_rows, list_ids
from tools.harness.lake_factory import write_small_lake

CAT_IDS = [f"holiday/cat{index:03}.jpg" for index in range(200)]


def invoke_export(lake_path, site_directory, *options):
    return CliRunner().invoke(main, ["export", "--lake", str(lake_path), "--out", str(site_directory), *options])


def read_files(directory):
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def read_topic_files(site_directory, name="photos"):
    return [json.loads(path.read_bytes()) for path in sorted(site_directory.glob(f"api/{name}/*/*.json"))]


def hash_id(photo_id):
    return "~" + hashlib.sha256(photo_id.encode()).hexdigest()[:20]


@pytest.fixture(params=[1, 1000], ids=["batch per topic", "one batch"])
def two_topic_site(request, tmp_path, monkeypatch):
    """An export of two overlapping topics with 5 picks each and `--similar 3`."""
    monkeypatch.setattr(export, "PHOTO_BATCH_SIZE", request.param)
    topics = {"cat": CAT_IDS, "pet": CAT_IDS[100:]}
    lake_path = write_small_lake(tmp_path / "lake", topics, credit={"owner": "owner-01"})
    assert invoke_export(lake_path, tmp_path / "site", "--similar", "3").exit_code == 0
    return tmp_path / "site"


@pytest.fixture
def exported_lake(tmp_path):
    """The path of a lake and the directory of its export."""
    lake_path, site_directory = write_small_lake(tmp_path / "lake", {"cat": CAT_IDS}), tmp_path / "site"
    assert invoke_export(lake_path, site_directory).exit_code == 0
    return lake_path, site_directory


def test_export_writes_bounded_closed_set_of_photos_per_topic(two_topic_site):
    photo_lists = read_topic_files(two_topic_site)
    assert len(photo_lists) == 2
    for photos in photo_lists:
        exported_ids = {photo["photo_id"] for photo in photos}
        assert 5 < len(photos) <= 5 * (1 + 3) + 3  # One cluster has no pick.
        for photo in photos:
            assert (len(photo["left_out"]), photo["owner"]) == (3, "owner-01")
            assert {neighbor["photo_id"] for neighbor in photo["left_out"] + photo["picks"]} < exported_ids


def test_export_writes_one_thumbnail_per_photo(two_topic_site):
    thumbnail_ids = {f"~{path.parent.name}{path.stem}" for path in two_topic_site.rglob("*.jpg")}
    assert thumbnail_ids == {photo["photo_id"] for photos in read_topic_files(two_topic_site) for photo in photos}


def test_export_writes_thumbnail_of_cover_that_is_no_pick(tmp_path):
    lake_path = write_small_lake(tmp_path / "lake", {"cat": CAT_IDS}, topic_columns={"cover_photo_id": CAT_IDS[-1:]})
    invoke_export(lake_path, tmp_path / "site", "--similar", "1")
    cover_id = json.loads((tmp_path / "site/api/network.json").read_bytes())["topics"][0]["cover"]
    assert cover_id not in {photo["photo_id"] for photo in read_topic_files(tmp_path / "site")[0]}
    assert (tmp_path / "site/api/thumbnails" / cover_id[1:3] / f"{cover_id[3:]}.jpg").is_file()


def test_export_lists_only_exported_photos_of_picks_and_clusters(two_topic_site):
    topic_files = (read_topic_files(two_topic_site, name) for name in ("photos", "represented", "clusters"))
    for photo_count, photos, represented_lists, cluster_lists in zip((200, 100), *topic_files, strict=True):
        for lists, omitted_count in ((represented_lists.values(), 5), (cluster_lists.values(), 0)):
            listed_ids = [photo_id for photo_list in lists for photo_id in list_ids(photo_list["photos"])]
            assert sorted(listed_ids) == sorted(list_ids(photos[omitted_count:]))
            assert sum(photo_list["total_count"] for photo_list in lists) == photo_count - omitted_count
        assert all(photo_list["available_count"] >= 3 for photo_list in cluster_lists.values())


def test_export_with_represented_option_includes_every_represented_photo(exported_lake):
    assert invoke_export(*exported_lake, "--represented", "200").exit_code == 0
    (photo_lists,) = read_topic_files(exported_lake[1], "represented")
    assert all(len(photo_list["photos"]) == photo_list["total_count"] for photo_list in photo_lists.values())
    assert len(list(exported_lake[1].rglob("*.jpg"))) == len(CAT_IDS)


def test_export_applies_edits_and_allows_none(tmp_path):
    topics, tags = {"cat": CAT_IDS[:20], "secret": CAT_IDS[10:30]}, {CAT_IDS[7]: ["Kitten"]}
    lake_path, site_directory = write_small_lake(tmp_path / "lake", topics, tags=tags), tmp_path / "site"
    copies = [{"photo_id": CAT_IDS[index + 6], "duplicate_of": CAT_IDS[index], "similarity": 1} for index in (0, 1)]
    append_rows(lake_path, DUPLICATES, copies)
    edit_photos(lake_path, "ban", CAT_IDS[0])
    edit_topics(lake_path, "hide", "secret")
    assert "Exported 1 topics and 18 photos" in invoke_export(lake_path, site_directory, "--represented", "20").stdout
    site_dump = repr(read_files(site_directory / "api"))
    assert [text for text in ("secret", hash_id(CAT_IDS[0])[3:], hash_id(CAT_IDS[6])[3:]) if text in site_dump] == []
    assert json.loads((site_directory / "api/status.json").read_bytes())["editable"] is False
    (photo,) = (photo for photo in read_topic_files(site_directory)[0] if photo["photo_id"] == hash_id(CAT_IDS[7]))
    assert (photo["tags"], photo["duplicates"]) == (["Kitten"], [{"photo_id": hash_id(CAT_IDS[1]), "topic_id": "cat"}])


def test_export_omits_private_strings(tmp_path):
    lake_path = write_small_lake(tmp_path / "lake", {"cat": CAT_IDS, "banned": CAT_IDS[:9]})
    invoke_export(write_small_lake(lake_path, {"cat": CAT_IDS}), tmp_path / "site")
    site_dump = repr(read_files(tmp_path / "site" / "api"))
    assert '"removed_count":1' in site_dump
    # Parts of the photo ids, the image paths, the removed topic's label and the lake's path.
    assert [text for text in ("holiday", "private", "banned", str(tmp_path)) if text in site_dump] == []


def test_repeated_export_replaces_only_its_own_files(exported_lake, tmp_path):
    (lake_path, site_directory), expected_directory = exported_lake, tmp_path / "expected"
    (site_directory / "CNAME").write_text("photos.example")
    write_small_lake(lake_path, {"dog": ["d1", "d2"]})
    for directory in (site_directory, expected_directory):
        assert invoke_export(lake_path, directory).exit_code == 0
    (expected_directory / "CNAME").write_text("photos.example")
    assert read_files(site_directory) == read_files(expected_directory)


def test_failed_export_preserves_previous_site(exported_lake):
    lake_path, site_directory = exported_lake
    expected_files = read_files(site_directory)
    shutil.rmtree(write_small_lake(lake_path, {"dog": ["d1"]}) / "thumbnails")
    result = invoke_export(lake_path, site_directory)
    assert (result.exit_code, "thumbnails" in result.stderr) == (1, True)
    assert read_files(site_directory) == expected_files


def test_export_rejects_non_empty_directory_without_marker(tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "index.html").write_text("unrelated")
    result = invoke_export(write_small_lake(tmp_path / "lake", {"cat": CAT_IDS[:3]}), tmp_path / "site")
    assert (result.exit_code, list(read_files(tmp_path / "site").values())) == (2, [b"unrelated"])
