from dataclasses import replace

import numpy as np
import pytest

from photogist.selection.occasions import SECONDS_PER_DAY, OccasionPenalties, is_single_trip
from tests.synthetic import make_photos, run_selection


def make_dated_photos(capture_times):
    """Return photos with `capture_times`, whose faves descend with the row index."""
    photos = make_photos(len(capture_times))
    return replace(photos, capture_times=np.array(capture_times, float), signal=np.arange(len(photos), 0.0, -1) ** 2)


def select_rows(photos, budget, strategy="combined"):
    return run_selection(photos, budget, {"selection.strategy": strategy}).pick_indices.tolist()


def test_combined_picks_a_day_whose_photos_have_fewer_faves():
    photos = make_dated_photos([*range(60, 3300, 60), *range(SECONDS_PER_DAY + 60, SECONDS_PER_DAY + 1000, 60)])
    assert max(select_rows(replace(photos, capture_times=np.full(len(photos), np.nan)), 20)) < 54
    assert max(select_rows(photos, 20)) >= 54


def test_combined_picks_one_frame_of_a_burst():
    photos = make_dated_photos([1, 3, 5, 8, *range(60, 2000, 60)])
    assert sum(row < 4 for row in select_rows(photos, 10)) == 1


def test_dates_without_a_time_are_not_a_burst():
    penalties = OccasionPenalties(make_dated_photos([0, 0]), day_weight=0, location_weight=0, burst_weight=4)
    penalties.add_pick(0)
    assert not penalties.penalties.any()


def test_unknown_location_gets_mean_penalty():
    photos = replace(make_photos(5), location_keys=np.array([7, 7, 7, 8, np.nan]))
    penalties = OccasionPenalties(photos, day_weight=1, location_weight=1, burst_weight=1)
    penalties.add_pick(0)
    assert penalties.penalties.tolist() == [1, 1, 1, 0, 0.75]


@pytest.mark.parametrize("strategy", ["sampling", "multi_criteria"])
def test_published_strategies_ignore_capture_times(strategy):
    photos = make_dated_photos([1] * 10 + [SECONDS_PER_DAY * day + 1 for day in range(20)])
    undated_photos = replace(photos, capture_times=np.full(30, np.nan))
    assert select_rows(photos, 15, strategy) == select_rows(undated_photos, 15, strategy)


@pytest.mark.parametrize(
    ("days", "expected"),
    [([1, 9, 20, 900], True), ([1, 9, 400, 900], False), ([1, 2, np.nan, np.nan], False), ([np.nan], False)],
)
def test_is_single_trip_requires_most_photos_within_one_month(days, expected):
    assert is_single_trip(make_dated_photos(SECONDS_PER_DAY * np.array(days))) == expected


def test_reason_names_the_day_once():
    photos = make_dated_photos([60, 120, SECONDS_PER_DAY + 60, SECONDS_PER_DAY + 120])
    reasons = [pick.reason for pick in run_selection(photos, 4).picks]
    assert sorted(reason for reason in reasons if "1970" in reason) == [
        "The top pick of 1 January 1970.",
        "The top pick of 2 January 1970.",
    ]
