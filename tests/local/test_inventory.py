import shutil
from dataclasses import astuple

import pytest
from PIL import Image

from tests.local.albums import draw_image, summarize_album


def list_outcomes(summary):
    return {row.photo_id: astuple(row)[1:] for row in summary.inventory}


def test_inventory_has_each_photo_with_its_status(album_directory):
    draw_image(0).convert("L").save(album_directory / "gray.jpg")
    Image.new("RGB", (256, 192), "white").save(album_directory / "white.jpg")
    (album_directory / "empty.jpg").touch()
    summary = summarize_album(album_directory, 1, {"selection.pin": ["p1.jpg"], "selection.ban": ["p2.jpg"]})
    assert list_outcomes(summary) == {
        "empty.jpg": ("rejected", None, "empty: 0 bytes"),
        "gray.jpg": ("duplicate", "p1.jpg", "p0.jpg"),
        "p0.jpg": ("represented", "p1.jpg", None),
        "p1.jpg": ("pick", "p1.jpg", None),
        "p2.jpg": ("screened", None, "banned"),
        "p3.jpg": ("represented", "p1.jpg", None),
        "white.jpg": ("screened", None, "blank"),
    }
    assert summary.picks[0].stands_for == 4


def test_pinned_copy_stands_for_its_original(album_directory):
    draw_image(0).resize((192, 144)).save(album_directory / "small.jpg")
    summary = summarize_album(album_directory, 2, {"selection.pin": ["small.jpg"]})
    assert list_outcomes(summary)["p0.jpg"] == ("duplicate", "small.jpg", "small.jpg")


def test_copy_of_banned_photo_is_banned(album_directory):
    draw_image(0).resize((192, 144)).save(album_directory / "small.jpg")
    summary = summarize_album(album_directory, 1, {"selection.pin": ["p1.jpg"], "selection.ban": ["p0.jpg"]})
    assert list_outcomes(summary)["small.jpg"] == ("screened", None, "banned")


def test_repeated_table_row_is_one_photo(album_directory):
    (album_directory / "photos.csv").write_text("id,path\n1,p0.jpg\n1,p0.jpg\n2,\n")
    inventory = summarize_album(album_directory / "photos.csv").inventory
    assert list(map(astuple, inventory)) == [("1", "pick", "1", None), ("2", "screened", None, "no_image")]


def test_original_of_an_edit_is_listed_under_its_own_name(album_directory):
    shutil.copy(album_directory / "p0.jpg", album_directory / "p0-edited.jpg")
    outcomes = list_outcomes(summarize_album(album_directory, 4))
    assert (outcomes["p0-edited.jpg"][0], outcomes["p0.jpg"][0]) == ("pick", "rejected")


@pytest.mark.parametrize(("order", "expected_ids"), [("rank", ["c", "a", "b"]), ("time", ["b", "a", "c"])])
def test_picks_are_listed_in_order(album_directory, order, expected_ids):
    (album_directory / "photos.csv").write_text(
        "id,path,date_taken\na,p0.jpg,2024-05-02\nb,p1.jpg,2024-05-01\nc,p2.jpg,\n"
    )
    summary = summarize_album(album_directory / "photos.csv", 3, {"selection.pin": ["c", "a", "b"]}, order=order)
    assert [pick.photo_id for pick in summary.picks] == expected_ids
