import pytest

from photogist.errors import UsageError
from photogist.settings.loader import load_settings
from photogist.settings.topics import TopicSettings
from photogist.tags.stop_tags import get_stop_tag_reason


@pytest.mark.parametrize(
    ("expected_reason", "tags"),
    [
        ("camera", ["Nikon", "nikond90", "Canon EOS 5D Mark II", "400d", "iPhone 6s"]),
        ("lens", ["50mm", "EF 24-105mm f/4L IS USM", "f/1.8"]),
        ("app", ["squareformat", "instagramapp", "Lightroom"]),
        ("date", ["2007", "may2008", "2019-05-01"]),
        ("award", ["abigfave", "A Big Fave", "topf25", "goldstaraward", "interestingness12", "explore"]),
        ("group", ["deleteme10", "catchycolorsred"]),
        ("machine tag", ["uploaded:by=instagram", "geo:lat=51.05", "geotagged"]),
        ("not a word", ["", "?!", "x" * 101]),
        (None, ["canyon", "cañon", "seaward", "academyawards", "route66", "mtfuji", "3d", "猫", "москва", "explorer"]),
    ],
)
def test_get_stop_tag_reason_returns_built_in_kind(expected_reason, tags):
    assert {tag: get_stop_tag_reason(tag, TopicSettings()) for tag in tags} == dict.fromkeys(tags, expected_reason)


def test_get_stop_tag_reason_applies_overrides_from_settings():
    settings = TopicSettings(
        drop_tags=("City Archive",), drop_patterns=(r"box \d+",), keep_tags=("Leica",), keep_kinds=("date",)
    )
    reasons = [get_stop_tag_reason(tag, settings) for tag in ("cityarchive", "Box 12", "box", "leica", "1914", "nikon")]
    assert reasons == ["banned", "banned", None, None, None, "camera"]


def test_load_settings_rejects_invalid_drop_pattern():
    with pytest.raises(UsageError, match=r"topics\.drop_patterns.*'\(a'"):
        load_settings(None, {"topics.drop_patterns": ["(a"]})
