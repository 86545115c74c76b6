"""Filtering of near-duplicates, blank images and placeholders, through `summarize` on image files."""

import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont

import photogist
from photogist.selection.strategies import STRATEGIES

FEATURE_SETS = ["learned", "classic"]
ALBUM_FILE_NAMES = [f"{index}.jpg" for index in range(10)]


def summarize_directory(directory, feature_set="learned", strategy="combined"):
    """Return the ids of up to 100 picks from `directory`, in rank order."""
    settings = photogist.load_settings(None, {"features.set": feature_set, "selection.strategy": strategy})
    return [pick.photo_id for pick in photogist.summarize(directory, 100, settings=settings).picks]


@pytest.fixture(scope="module")
def distinct_image_paths(demo_source):
    return [pick.path for pick in photogist.summarize(demo_source, len(ALBUM_FILE_NAMES)).picks]


@pytest.fixture
def album_directory(distinct_image_paths, tmp_path):
    for path, file_name in zip(distinct_image_paths, ALBUM_FILE_NAMES, strict=True):
        shutil.copy(path, tmp_path / file_name)
    return tmp_path


def make_placeholder(background_level=238):
    image = Image.new("RGB", (500, 375), (background_level,) * 3)
    draw = ImageDraw.Draw(image)
    draw.polygon([(190, 200), (240, 120), (275, 170), (295, 145), (325, 200)], fill=(170, 170, 170))
    draw.text((250, 240), "This photo is no longer available", (90, 90, 90), ImageFont.load_default(22), anchor="mm")
    return image


@pytest.mark.parametrize("feature_set", FEATURE_SETS)
def test_summarize_picks_only_best_near_duplicate(album_directory, feature_set):
    for index in range(5):
        image = Image.open(album_directory / f"{index}.jpg")
        image.resize((image.width * 2 // 3, image.height * 2 // 3)).save(album_directory / f"{index}-small.png")
        image.save(album_directory / f"{index}-compressed.jpg", quality=40)
        image.filter(ImageFilter.GaussianBlur(1.5)).save(album_directory / f"{index}-blurred.jpg", quality=100)
        image.crop((6, 4, image.width, image.height)).save(album_directory / f"{index}-burst.jpg", quality=90)
    assert sorted(summarize_directory(album_directory, feature_set)) == ALBUM_FILE_NAMES


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_summarize_excludes_images_without_content(album_directory, strategy):
    noise = np.random.default_rng(0).normal(12, 4, (300, 400, 3)).clip(0, 255).astype(np.uint8)
    Image.fromarray(noise).save(album_directory / "lens-cap.jpg")
    Image.new("RGB", (400, 300), "white").save(album_directory / "white.jpg")
    Image.linear_gradient("L").point(lambda level: 100 + level // 4).save(album_directory / "wall.jpg")
    make_placeholder(background_level=24).save(album_directory / "placeholder-dark.jpg")
    for index in range(15):  # The placeholders outnumber the photos.
        make_placeholder().save(album_directory / f"placeholder-{index}.{'jpg' if index % 2 else 'png'}")
    assert sorted(summarize_directory(album_directory, strategy=strategy)) == ALBUM_FILE_NAMES


@pytest.mark.parametrize("sky_level", [0, 12])
def test_summarize_keeps_night_photo_with_small_subject(album_directory, sky_level):
    gradient = Image.linear_gradient("L").resize((400, 300))
    image = gradient.point(lambda level: sky_level + sky_level * level // 512).convert("RGB")
    ImageDraw.Draw(image).circle((260, 100), 9, (235, 235, 220))
    image.save(album_directory / "moon.jpg")
    assert "moon.jpg" in summarize_directory(album_directory)


def test_summarize_demotes_blurred_photo(album_directory):
    top_path = album_directory / summarize_directory(album_directory)[0]
    Image.open(top_path).filter(ImageFilter.GaussianBlur(8)).save(top_path)
    assert top_path.name not in summarize_directory(album_directory)[:5]


@pytest.mark.parametrize("feature_set", FEATURE_SETS)
@pytest.mark.parametrize("file_count", [1, 12])
def test_summarize_represents_identical_files_by_one_pick(distinct_image_paths, tmp_path, feature_set, file_count):
    for index in range(file_count):
        shutil.copy(distinct_image_paths[0], tmp_path / f"{index}.jpg")
    settings = photogist.load_settings(None, {"features.set": feature_set})
    assert [pick.stands_for for pick in photogist.summarize(tmp_path, settings=settings).picks] == [file_count]


def test_summarize_keeps_collection_of_flat_graphics(tmp_path):
    for index in range(4):
        logo = Image.new("RGB", (200, 200), "white")
        bounding_circle = (50 + 30 * index, 60 + 25 * index, 45)
        ImageDraw.Draw(logo).regular_polygon(bounding_circle, 3 + index, fill=f"hsl({90 * index},90%,40%)")
        logo.save(tmp_path / f"{index}.png")
    assert len(summarize_directory(tmp_path)) == 4
