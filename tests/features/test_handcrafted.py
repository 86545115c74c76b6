"""Handcrafted features of synthetic images whose expected values are known by construction."""

import cv2
import numpy as np
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st

from photogist.features.descriptors import compute_color_histogram, compute_texture_histograms
from photogist.features.encoding import EMOTION_TRAITS, TRAITS
from photogist.features.handcrafted import compute_handcrafted_features, resize_to_working_size


def compute_traits(pixels):
    record = compute_handcrafted_features(resize_to_working_size(pixels), include_keypoints=False)
    return dict(zip(TRAITS, record["traits"].tolist(), strict=True))


def make_solid_image(color):
    return np.full((240, 240, 3), color, np.uint8)


def make_circle_image(x, y, radius=20):
    return cv2.circle(make_solid_image(120), (round(240 * x), round(240 * y)), radius, (230, 30, 30), -1)


def make_striped_image(degrees):
    y, x = np.mgrid[:256, :256]
    wave = np.sin((x * np.sin(np.radians(degrees)) + y * np.cos(np.radians(degrees))) / 4)
    return np.dstack([(128 + 100 * wave).astype(np.uint8)] * 3)


def make_block_image(low=0, high=256):
    return np.random.default_rng(0).integers(low, high, (32, 32, 3), np.uint8).repeat(8, 0).repeat(8, 1)


@pytest.mark.parametrize(("gray_level", "expected"), [(0, 0), (51, 0.2), (255, 1)])
def test_brightness_is_mean_gray_level(gray_level, expected):
    assert compute_traits(make_solid_image(gray_level))["brightness"] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(("top_level", "bottom_level", "expected"), [(90, 90, 0), (0, 255, 1)])
def test_contrast_is_normalized_standard_deviation(top_level, bottom_level, expected):
    pixels = make_solid_image(top_level)
    pixels[120:] = bottom_level
    assert compute_traits(pixels)["contrast"] == pytest.approx(expected, abs=0.02)


def test_colorfulness_is_zero_for_gray_image():
    assert compute_traits(make_striped_image(0))["colorfulness"] == 0


def test_colorfulness_increases_with_saturation():
    saturated, desaturated = compute_traits(make_block_image()), compute_traits(make_block_image(100, 150))
    assert saturated["colorfulness"] > 3 * desaturated["colorfulness"] > 0


@pytest.mark.parametrize(("trait", "expected_sign"), [("sharpness", -1), ("blur", 1)])
def test_trait_is_monotonic_in_blur_radius(trait, expected_sign):
    values = [compute_traits(cv2.GaussianBlur(make_block_image(), (0, 0), sigma))[trait] for sigma in (0.1, 1, 2, 4)]
    assert np.all(np.sign(np.diff(values)) == expected_sign)


def test_blur_detects_horizontal_motion_blur():
    pixels = make_block_image()
    assert compute_traits(cv2.blur(pixels, (15, 1)))["blur"] > compute_traits(pixels)["blur"] + 0.2


@pytest.mark.parametrize(("x", "y"), [(1 / 3, 1 / 3), (2 / 3, 1 / 3), (1 / 3, 2 / 3)])
def test_thirds_is_high_at_intersection(x, y):
    assert compute_traits(make_circle_image(x, y))["thirds"] > 0.9


@pytest.mark.parametrize(("x", "y"), [(0.5, 0.5), (0.1, 0.9)])
def test_thirds_is_low_away_from_intersections(x, y):
    assert compute_traits(make_circle_image(x, y))["thirds"] < 0.1


@pytest.mark.parametrize(("radius", "tolerance"), [(20, 0.03), (60, 0.04)])
def test_simplicity_is_background_fraction(radius, tolerance):
    simplicity = compute_traits(make_circle_image(0.5, 0.5, radius))["simplicity"]
    assert simplicity == pytest.approx(1 - np.pi * radius**2 / 240**2, abs=tolerance)


def test_visual_weight_is_low_on_uniform_background():
    assert compute_traits(make_circle_image(0.5, 0.5))["visual_weight"] < 0.2


def test_visual_weight_is_high_on_salient_background():
    assert compute_traits(cv2.circle(make_block_image(), (128, 128), 20, (230, 30, 30), -1))["visual_weight"] > 0.6


@pytest.mark.parametrize(("degrees", "expected"), [(0, (1, 0)), (90, (1, 0)), (8, (1, 0)), (45, (0, 1)), (-30, (0, 1))])
def test_line_traits_classify_stripes_by_orientation(degrees, expected):
    traits = compute_traits(make_striped_image(degrees))
    assert (traits["static_lines"], traits["dynamic_lines"]) == pytest.approx(expected, abs=0.1)


def test_line_traits_are_near_zero_for_noise():
    traits = compute_traits(np.random.default_rng(0).integers(0, 256, (256, 256, 3), np.uint8))
    assert traits["static_lines"] + traits["dynamic_lines"] < 0.05


@pytest.mark.parametrize(
    ("color", "emotion"),
    [
        ((255, 0, 0), "active_heavy_warm"),
        ((255, 230, 0), "active_light_warm"),
        ((0, 0, 120), "active_heavy_cool"),
        ((160, 160, 160), "passive_light_cool"),
    ],
)
def test_emotion_traits_are_one_hot_for_solid_color(color, emotion):
    traits = compute_traits(make_solid_image(color))
    assert {name: traits[name] for name in EMOTION_TRAITS if traits[name]} == {emotion: 1}


def test_color_histogram_bins_pixels_by_hue_or_gray_level():
    pixels = np.array([[(255, 0, 0), (0, 0, 255)], [(0, 0, 0), (255, 255, 255)]], np.uint8)
    assert np.flatnonzero(compute_color_histogram(pixels)).tolist() == [0, 8, 12, 15]


def test_texture_histograms_match_pywavelets():
    gray = np.random.default_rng(0).integers(0, 256, (64, 96), np.uint8)
    channels = [channel for level in pywt.wavedec2(gray, "haar", level=3)[:0:-1] for channel in level]
    bin_edges = [0, *(2**exponent - 0.5 - 1e-6 for exponent in range(1, 8)), np.inf]
    expected = [np.histogram(np.abs(channel), bin_edges)[0] / channel.size for channel in channels]
    np.testing.assert_allclose(compute_texture_histograms(gray), expected, atol=1e-9)


@given(st.integers(1, 700), st.integers(1, 700), st.sampled_from([1, 256]))
def test_handcrafted_features_are_valid_for_any_image_shape(height, width, level_count):
    pixels = np.random.default_rng(0).integers(0, level_count, (height, width, 3), np.uint8)
    record = compute_handcrafted_features(resize_to_working_size(pixels), include_keypoints=True)
    assert all(np.isfinite(record[name]).all() for name in record.dtype.names)
    assert record["color"].sum() == pytest.approx(1, abs=0.01)
