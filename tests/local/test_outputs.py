"""`Summary.save` and `Summary.copy_originals` replace or delete only what photogist wrote."""

import shutil

import pytest

from photogist import UsageError
from photogist.reports.graphml import check_graphml_path
from photogist.reports.summary import SUMMARY_NAMES
from photogist.storage.output_manifest import MANIFEST_NAME
from tests.local.albums import create_album, list_visible_names, summarize_album


@pytest.fixture(scope="module")
def summary(tmp_path_factory):
    """The picks `p0.jpg` and `p1.jpg`."""
    return summarize_pins(create_album(tmp_path_factory.mktemp("outputs") / "album"), "p0.jpg", "p1.jpg")


@pytest.fixture(scope="module")
def other_summary(summary):
    """The picks `p1.jpg` and `p2.jpg` of the same source."""
    return summarize_pins(summary.source, "p1.jpg", "p2.jpg")


def summarize_pins(source, *photo_ids):
    return summarize_album(source, len(photo_ids), {"selection.pin": list(photo_ids)})


@pytest.mark.parametrize("name", SUMMARY_NAMES)
def test_save_refuses_foreign_file_and_writes_nothing(summary, tmp_path, name):
    (tmp_path / name).write_text("existing content")
    with pytest.raises(UsageError, match="photogist did not write it"):
        summary.save(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["existing content"]


def test_save_replaces_its_earlier_output(summary, other_summary, tmp_path):
    summary.save(tmp_path)
    other_summary.save(tmp_path)
    assert "p2.jpg" in (tmp_path / "picks.csv").read_text()


def test_save_refuses_edited_output(summary, tmp_path):
    summary.save(tmp_path)
    with (tmp_path / "picks.csv").open("a") as file:
        file.write("a note\n")
    with pytest.raises(UsageError, match="was changed"):
        summary.save(tmp_path)


def test_save_replaces_output_of_released_version(summary, other_summary, tmp_path):
    summary.save(tmp_path)
    for name in (MANIFEST_NAME, "inventory.csv"):
        (tmp_path / name).unlink()
    (tmp_path / "picks.csv").write_bytes((tmp_path / "picks.csv").read_bytes().replace(b",date_taken", b""))
    other_summary.save(tmp_path)
    assert "p2.jpg" in (tmp_path / "index.html").read_text()


def test_save_refuses_output_that_is_the_source(summary, tmp_path):
    summary.save(tmp_path)
    with pytest.raises(UsageError, match="is an input"):
        summarize_album(tmp_path / "picks.csv").save(tmp_path)


def test_outputs_inside_source_are_not_inputs(album_directory):
    first_summary = summarize_album(album_directory)
    first_summary.save(album_directory)
    first_summary.copy_originals(album_directory / "best")
    assert summarize_album(album_directory) == first_summary


def test_copies_are_inputs_of_their_own_directory_and_are_kept(summary, tmp_path):
    summary.copy_originals(tmp_path)
    summarize_pins(tmp_path, "2-p1.jpg").copy_originals(tmp_path)
    assert list_visible_names(tmp_path) == ["1-2-p1.jpg", "1-p0.jpg", "2-p1.jpg"]


@pytest.mark.parametrize("has_manifest", [True, False])
def test_copy_originals_deletes_stale_copies(summary, other_summary, tmp_path, has_manifest):
    summary.copy_originals(tmp_path)
    if not has_manifest:
        (tmp_path / MANIFEST_NAME).unlink()
    shutil.copy(summary.picks[0].path, tmp_path / "07-p0.jpg")
    other_summary.copy_originals(tmp_path)
    assert list_visible_names(tmp_path) == ["07-p0.jpg", "1-p1.jpg", "2-p2.jpg"]


def test_copy_originals_keeps_edited_copy(summary, other_summary, tmp_path):
    summary.copy_originals(tmp_path)
    (tmp_path / "1-p0.jpg").write_text("edited content")
    other_summary.copy_originals(tmp_path)
    assert list_visible_names(tmp_path) == ["1-p0.jpg", "1-p1.jpg", "2-p2.jpg"]


def test_copy_originals_keeps_copies_from_another_source(summary, album_directory, tmp_path):
    summary.copy_originals(tmp_path / "best")
    summarize_pins(album_directory, "p3.jpg").copy_originals(tmp_path / "best")
    assert list_visible_names(tmp_path / "best") == ["1-p0.jpg", "1-p3.jpg", "2-p1.jpg"]


def test_failed_copy_originals_changes_no_file(summary, other_summary, tmp_path):
    summary.copy_originals(tmp_path)
    (tmp_path / "2-p2.jpg").write_text("existing content")
    with pytest.raises(UsageError, match="already exists"):
        other_summary.copy_originals(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == [MANIFEST_NAME, "1-p0.jpg", "2-p1.jpg", "2-p2.jpg"]


def test_graphml_output_refuses_foreign_file(tmp_path):
    (tmp_path / "photos.csv").write_text("id,path\n")
    with pytest.raises(UsageError, match="did not write it"):
        check_graphml_path(tmp_path / "photos.csv")
