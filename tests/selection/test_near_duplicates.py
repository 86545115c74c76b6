from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw

from photogist.features.encoding import RECORD_DTYPE
from photogist.features.handcrafted import compute_handcrafted_features, resize_to_working_size
from photogist.numerics.vectors import normalize_rows
from photogist.selection import duplicate_search, near_duplicates
from photogist.selection.duplicate_search import find_duplicates
from photogist.selection.inventory import build_inventory
from photogist.selection.near_duplicates import detect_duplicates
from tests.local.albums import draw_image
from tests.synthetic import make_photos, run_selection

EDITS = {
    "grayscale": lambda image: image.convert("L").convert("RGB"),
    "centered crop": lambda image: image.crop((13, 10, 243, 182)),
    "corner crop": lambda image: image.crop((26, 0, 256, 173)),
    "half size": lambda image: image.reduce(2),
}


def describe_images(images):
    """Return the handcrafted features of `images`, in the classic space."""
    photos = make_photos(len(images))
    records = [compute_handcrafted_features(resize_to_working_size(np.asarray(image)), False) for image in images]
    return replace(
        photos,
        space="classic",
        embedding=photos.embedding[:, :0],
        handcrafted=np.array(records, RECORD_DTYPE),
        pixel_counts=np.array([image.width * image.height for image in images]),
    )


def draw_page(seed):
    page, rng = Image.new("RGB", (192, 256), "white"), np.random.default_rng(seed)
    for top in range(20, 236, 12):
        ImageDraw.Draw(page).text((16, top), "".join(rng.choice(list("abcdefgh "), rng.integers(16, 30))), "black")
    return page


def copy_with_noise(photos, rows):
    """Return `photos` followed by slightly changed, smaller copies of its `rows`."""
    rng, copy_rows = np.random.default_rng(1), slice(len(photos), None)
    photos = photos[np.concatenate([np.arange(len(photos)), rows])]
    for values in (photos.embedding, photos.handcrafted["layout"]):
        limits = np.iinfo(values.dtype)
        values[copy_rows] = rng.normal(values[copy_rows], 5).clip(limits.min, limits.max)
    photos.pixel_counts[copy_rows] //= 2
    return photos


def list_pairs(photos):
    pairs = find_duplicates(photos)
    return sorted(zip(pairs.indices.tolist(), pairs.original_indices.tolist(), strict=True))


@pytest.mark.parametrize("edit", EDITS)
def test_edited_copies_are_matched_with_their_originals(edit):
    originals = list(map(draw_image, range(4)))
    assert list_pairs(describe_images([*originals, *map(EDITS[edit], originals)])) == [(4, 0), (5, 1), (6, 2), (7, 3)]


def test_different_pages_are_not_duplicates():
    assert list_pairs(describe_images([draw_page(seed) for seed in (0, 1, 2, 3, 4, 0)])) == [(5, 0)]


def test_index_finds_the_pairs_of_the_exhaustive_comparison(monkeypatch):
    monkeypatch.setattr(duplicate_search, "MAX_EXHAUSTIVE_COUNT", 10)
    photos = copy_with_noise(make_photos(*[60] * 10), np.arange(100))
    vectors = normalize_rows(photos.embedding)
    expected_pairs = np.argwhere(np.tril(detect_duplicates(photos, photos, vectors @ vectors.T), -1))
    assert len(expected_pairs) == 100
    assert list_pairs(photos) == list(map(tuple, expected_pairs.tolist()))


def test_symmetric_detection_equals_general_detection():
    photos = copy_with_noise(make_photos(280), np.arange(0, 280, 7))
    cosines = normalize_rows(photos.embedding) @ normalize_rows(photos.embedding).T
    assert np.array_equal(detect_duplicates(photos, photos, cosines), detect_duplicates(photos, photos[:], cosines))


def test_thousands_of_copies_have_one_original():
    assert list_pairs(copy_with_noise(make_photos(20), np.full(2500, 3))) == [(row, 3) for row in range(20, 2520)]


def test_copy_of_a_copy_is_not_linked_to_a_dissimilar_original():
    scene = Image.fromarray(np.hstack([draw_image(0), draw_image(1)]))
    photos = describe_images([scene.crop((left, 0, left + 256, 192)) for left in range(0, 120, 8)])
    is_duplicate = detect_duplicates(photos, photos, np.zeros((len(photos), len(photos))))
    pairs = find_duplicates(photos)
    assert is_duplicate.diagonal(1).all() and not is_duplicate[0, -1]
    assert is_duplicate[pairs.indices, pairs.original_indices].all()
    assert len(pairs.indices) and set(pairs.indices).isdisjoint(pairs.original_indices)


def test_ban_screens_out_copies_unless_they_are_pinned():
    photos = make_photos(6)[[0, 0, 0, 1, 2]]
    photos = replace(photos, photo_ids=np.array(["original", "copy", "pinned copy", "x", "y"], object))
    selection = run_selection(photos, 5, {"selection.ban": ["original"], "selection.pin": ["pinned copy"]})
    assert build_inventory(photos, selection).screening_reasons.tolist() == ["banned", "banned", None, None, None]


def test_single_photo_has_no_duplicates():
    assert list_pairs(make_photos(1)) == []


def test_documents_need_equal_layouts(monkeypatch):
    image = draw_image(0)
    photos = describe_images([image, EDITS["centered crop"](image), EDITS["half size"](image)])
    monkeypatch.setattr(near_duplicates, "_find_documents", lambda photos: np.ones(len(photos), bool))
    assert list_pairs(photos) == [(2, 0)]
