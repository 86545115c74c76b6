from collections import Counter

import pytest

import photogist
from photogist.errors import PhotogistError
from photogist.local import two_pass
from photogist.sources.rows import PhotoRow
from tests.local.albums import create_album, draw_image, summarize_album

LEARNED = {"features.set": "learned"}
IMAGE_ROWS = [PhotoRow("", path="a.jpg")] * 1500


@pytest.fixture
def album_directory(tmp_path, monkeypatch):
    """Ten images, of which five are shortlisted."""
    monkeypatch.setattr(two_pass, "MIN_SHORTLIST_SIZE", 5)
    monkeypatch.setattr(two_pass, "MIN_PHOTOS_PER_PICK", 1)
    return create_album(tmp_path / "album", 10)


def test_default_encoder_sees_only_the_shortlist_and_pins(album_directory, extracted_ids):
    summary = summarize_album(album_directory, 2, LEARNED)
    all_ids, shortlist_ids = extracted_ids
    assert (len(all_ids), len(shortlist_ids)) == (10, 5)
    assert Counter(row.represented_by for row in summary.inventory) == {
        pick.photo_id: pick.stands_for for pick in summary.picks
    }

    pinned_id, banned_id = sorted(set(all_ids) - set(shortlist_ids))[:2]
    summary = summarize_album(
        album_directory, 3, LEARNED | {"selection.pin": [pinned_id], "selection.ban": [banned_id]}
    )
    assert extracted_ids[2:] == [[], [pinned_id]]
    assert summary.picks[0].photo_id == pinned_id
    assert [(row.photo_id, row.detail) for row in summary.inventory if row.status == "screened"] == [
        (banned_id, "banned")
    ]


def test_ban_outside_the_shortlist_covers_its_near_duplicate(album_directory, extracted_ids):
    for index in range(10):
        draw_image(index).resize((192, 144)).save(album_directory / f"small-p{index}.jpg")
    picked_id = summarize_album(album_directory, 1, LEARNED).picks[0].photo_id
    assert f"small-{picked_id}" not in extracted_ids[1]
    summary = summarize_album(album_directory, 1, LEARNED | {"selection.ban": [f"small-{picked_id}"]})
    assert {row.photo_id for row in summary.inventory if row.detail == "banned"} == {picked_id, f"small-{picked_id}"}


@pytest.mark.parametrize(
    ("image_count", "pick_count", "overrides"),
    [
        (800, 10, {}),
        (1500, 200, {}),
        (1500, 10, {"features.encoder": "fast"}),
        (1500, 10, {"features.set": "classic"}),
        (1500, 10, {"selection.strategy": "sampling"}),
    ],
)
def test_one_pass_is_planned(image_count, pick_count, overrides):
    settings = photogist.load_settings(None, overrides)
    assert two_pass.plan_two_passes(IMAGE_ROWS[:image_count], pick_count, settings) is None


def test_supplied_default_weights_cause_no_download(tmp_path, monkeypatch):
    monkeypatch.setenv("PHOTOGIST_CACHE", str(tmp_path))
    monkeypatch.setattr(two_pass, "get_model_digest", lambda _: pytest.fail("The fast encoder was requested."))
    settings = photogist.load_settings(None, {"features.model": str(tmp_path)})
    assert two_pass.plan_two_passes(IMAGE_ROWS, 10, settings) is None


def test_failed_download_gives_one_pass_and_a_warning(monkeypatch, caplog):
    def fail_download(_):
        raise PhotogistError("Cannot fetch the model.")

    monkeypatch.setattr(two_pass, "get_model_digest", fail_download)
    assert two_pass.plan_two_passes(IMAGE_ROWS, 10, photogist.load_settings()) is None
    assert "the default encoder sees all 1,500 images" in caplog.text
