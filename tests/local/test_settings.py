"""Settings that `summarize` and `evaluate` ignore, and paths as pins and bans."""

import unicodedata

import pytest

import photogist
from photogist.local.setting_warnings import iter_ignored_setting_warnings
from tests.local.albums import summarize_album


def list_warnings(overrides, space="dinov2-0"):
    return list(iter_ignored_setting_warnings("summarize", photogist.load_settings(None, overrides), space))


@pytest.mark.parametrize(
    ("name", "value"), [("topics.column", "folder"), ("topics.column", "absent"), ("source.attributes", ["absent"])]
)
def test_column_of_a_build_gives_a_warning(album_directory, name, value):
    summary = summarize_album(album_directory, 1, {name: value})
    assert summary.warnings == [f"summarize ignores settings that apply only to `photogist build`: {name}."]


@pytest.mark.parametrize(
    "override",
    [
        "nightly.keep_builds=3",
        "selection.budget=5",
        "source.max_lost_share=0",
        "spark.master=x",
        "text.refine_images=9",
    ],
)
def test_setting_of_a_build_gives_a_warning(override):
    (warning,) = list_warnings([override])
    assert warning.endswith(f"`photogist build`: {override.partition('=')[0]}.")


@pytest.mark.parametrize(
    ("overrides", "space", "expected_cause"),
    [
        (["features.patches=36", "features.set=classic"], "classic", "features.set is classic"),
        (["features.device=cuda"], "own-512", "the source has an embedding column"),
        (["features.patches=36", "features.encoder=fast"], "mobilenetv4-0", "features.encoder is fast"),
        (["source.join_sheet=a"], "dinov2-0", "source.join is not set"),
    ],
)
def test_overridden_setting_gives_a_warning_with_the_cause(overrides, space, expected_cause):
    name = overrides[0].partition("=")[0]
    assert list_warnings(overrides, space) == [f"summarize ignores {name}, because {expected_cause}."]


def test_settings_with_an_effect_give_no_warning():
    overrides = ["seed=1", "features.patches=36", "selection.strategy=sampling", "topics.drop_tags=a", "source.root=a"]
    assert list_warnings(overrides) == []


def test_evaluate_warns_of_each_setting_without_effect(album_directory):
    (source := album_directory / "photos.csv").write_text("id,path,kind\n1,p0.jpg,a\n2,p1.jpg,b\n3,p2.jpg,b\n")
    overrides = ["features.set=classic", "topics.column=city", "selection.strategy=sampling", "selection.ban=3,4"]
    assert photogist.evaluate(source, labels="kind", settings=photogist.load_settings(None, overrides)).warnings == [
        "evaluate ignores settings that apply only to `photogist build`: topics.column.",
        "evaluate ignores selection.strategy, because it scores every strategy.",
        "selection.ban has ids that match no photo: 4.",
    ]


def test_printed_paths_work_as_pins_and_bans(album_directory):
    first_pick, *_, last_pick = summarize_album(album_directory, 4).picks
    summary = summarize_album(
        album_directory, 4, {"selection.pin": [last_pick.path], "selection.ban": [first_pick.path]}
    )
    picked_ids = [pick.photo_id for pick in summary.picks]
    assert (picked_ids[0], first_pick.photo_id in picked_ids, summary.warnings) == (last_pick.photo_id, False, [])


def test_relative_path_in_another_unicode_form_works_as_a_pin(album_directory, monkeypatch):
    (album_directory / "p3.jpg").rename(album_directory / "café.jpg")
    monkeypatch.chdir(album_directory.parent)
    summary = summarize_album(album_directory, 1, {"selection.pin": [unicodedata.normalize("NFD", "./album/café.jpg")]})
    assert summary.picks[0].photo_id == "café.jpg"


def test_id_takes_precedence_over_a_path(album_directory, monkeypatch):
    (album_directory / "photos.csv").write_text("id,path\np1.jpg,p0.jpg\nother,p1.jpg\n")
    monkeypatch.chdir(album_directory)
    assert summarize_album("photos.csv", 1, {"selection.pin": ["p1.jpg"]}).picks[0].photo_id == "p1.jpg"


def test_pin_by_id_and_ban_by_path_of_one_photo_is_an_error(album_directory):
    overrides = {"selection.pin": ["p0.jpg"], "selection.ban": [str(album_directory / "p0.jpg")]}
    with pytest.raises(photogist.UsageError, match=r"p0\.jpg is in both"):
        summarize_album(album_directory, 1, overrides)
