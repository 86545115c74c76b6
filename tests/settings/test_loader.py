from pathlib import Path

import pytest

from photogist import UsageError, load_settings


def test_load_settings_applies_the_file_then_the_overrides(tmp_path):
    (tmp_path / "a.toml").write_text("seed = 4\n[selection]\nbudget = 7\nstrategy = 'sampling'\n")
    settings = load_settings(tmp_path / "a.toml", ["selection.budget=9", "spark.conf.spark.ui.enabled=true"])
    assert (settings.seed, settings.selection.budget, settings.selection.strategy) == (4, 9, "sampling")
    assert (settings.features.set, settings.spark.conf) == ("learned", {"spark.ui.enabled": True})


@pytest.mark.parametrize("text", ["007,12", "[007, 12]", '["007", 12]', '["007", "12"]'])
def test_list_override_keeps_numeric_ids_as_strings(text):
    assert load_settings(None, [f"selection.ban={text}"]).selection.ban == ("007", "12")


def test_integer_ids_and_tags_in_a_file_become_strings(tmp_path):
    (tmp_path / "a.toml").write_text("selection.ban = [28871327594, 'a']\ntopics.promote = [2008]\n")
    settings = load_settings(tmp_path / "a.toml", {"selection.pin": [7]})
    assert (settings.selection.ban, settings.selection.pin) == (("28871327594", "a"), ("7",))
    assert settings.topics.promote == ("2008",)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["selection.budgt=5"], r"Unknown setting selection.budgt. Did you mean selection.budget\?"),
        (["selection.budget=0"], "selection.budget = 0. Expected `int` >= 1"),
        (["features.set=deep"], "features.set = 'deep'. Choose from classic, learned"),
        (["seed=1", "seed.deeper=1"], "seed is not a section"),
        (["budget"], "section.key=value"),
        (["selection.pin=1", "selection.ban=1"], "1 is in both selection.pin and selection.ban"),
    ],
)
def test_invalid_setting_error_names_the_cause(overrides, message):
    with pytest.raises(UsageError, match=message):
        load_settings(None, overrides)


@pytest.mark.parametrize("name", ["laptop", "cluster"])
def test_example_config_differs_from_the_defaults(name):
    assert load_settings(Path(__file__).parents[2] / "conf" / f"{name}.toml") != load_settings()
