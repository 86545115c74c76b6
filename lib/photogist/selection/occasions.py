"""Penalties that spread a summary over days and locations, and that take one frame of a burst."""

import numpy as np

from photogist.array_types import BoolArray, FloatArray
from photogist.features.feature_set import FeatureSet

SECONDS_PER_DAY = 86_400
MAX_BURST_SECONDS = 10
MAX_DAY_PENALTY_PICKS = 20  # The penalty for a repeated day stops growing after this many picks.
MAX_TRIP_DAYS = 30


def is_single_trip(photos: FeatureSet) -> bool:
    """Return whether more than half of `photos` were taken within one period of `MAX_TRIP_DAYS`."""
    times, half_count = np.sort(photos.capture_times), len(photos) // 2  # NaN sorts last, and fails the comparison.
    return bool((times[half_count:] - times[: len(times) - half_count] <= MAX_TRIP_DAYS * SECONDS_PER_DAY).any())


class OccasionPenalties:
    """Maintains `penalties`, one per photo. An unknown day or location gets the mean penalty of the known ones."""

    def __init__(self, photos: FeatureSet, day_weight: float, location_weight: float, burst_weight: float) -> None:
        self._day_weight, self._location_weight, self._burst_weight = day_weight, location_weight, burst_weight
        self._days, seconds = np.divmod(photos.capture_times, SECONDS_PER_DAY)
        self._times = np.where(seconds > 0, photos.capture_times, np.nan)  # A date without a time is read as midnight.
        self._locations = photos.location_keys
        self._has_day, self._has_location = ~np.isnan(self._days), ~np.isnan(self._locations)
        self._has_any_day = bool(self._has_day.any())
        self._is_day_picked, self._is_burst_picked = np.zeros((2, len(photos)), bool)
        self._location_penalties = np.zeros(len(photos), np.float32)
        self._pick_count = 0
        self.penalties: FloatArray = self._location_penalties

    def add_pick(self, selected_index: int) -> None:
        self._pick_count += 1
        if self._has_location[selected_index]:
            is_same_location = self._locations == self._locations[selected_index]
            self._location_penalties += self._location_weight * _impute_mean(is_same_location, self._has_location)
        if self._has_any_day:
            self._is_day_picked |= self._days == self._days[selected_index]
            self._is_burst_picked |= np.abs(self._times - self._times[selected_index]) <= MAX_BURST_SECONDS
            # The first picks are the highlights. A longer summary has room for every day.
            day_weight = self._day_weight * min(self._pick_count, MAX_DAY_PENALTY_PICKS) ** 2
            day_penalties = day_weight * _impute_mean(self._is_day_picked, self._has_day)
            self.penalties = self._location_penalties + day_penalties + self._burst_weight * self._is_burst_picked


def _impute_mean(mask: BoolArray, is_known: BoolArray) -> FloatArray:
    """Return `mask`, which is False outside `is_known`, as floats with its known mean in the unknown rows."""
    return np.where(is_known, mask, np.count_nonzero(mask) / np.count_nonzero(is_known))
