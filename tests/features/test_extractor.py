import numpy as np
import pytest
import simplejpeg

from photogist import load_settings
from photogist.features.encoders import BATCH_SIZE
from photogist.features.extractor import (
    FeatureExtractor,
    ImageRequest,
    choose_extractor_version,
    load_extractor_model,
)
from photogist.images.formats import ImageError

IMAGE_COUNT = BATCH_SIZE + 3


@pytest.fixture(scope="module")
def extractor():
    settings = load_settings(None, ["features.encoder=fast"])
    version = choose_extractor_version(settings, None)
    return FeatureExtractor(settings, version, load_extractor_model(settings, version))


@pytest.fixture(scope="module")
def image_requests(tmp_path_factory):
    directory, rng = tmp_path_factory.mktemp("images"), np.random.default_rng(0)
    for index in range(IMAGE_COUNT):
        pixels = rng.integers(256, size=(4, 3 + index, 3), dtype=np.uint8).repeat(16, axis=0).repeat(16, axis=1)
        (directory / f"{index}.jpg").write_bytes(simplejpeg.encode_jpeg(pixels))
    return [ImageRequest(str(directory / f"{index}.jpg"), thumbnail_digests=()) for index in range(IMAGE_COUNT)]


@pytest.fixture(scope="module")
def rows(extractor, image_requests):
    return list(extractor.extract_images(image_requests))


def test_extract_images_keeps_request_order(rows):
    assert [row["width"] for row in rows] == [16 * (3 + index) for index in range(IMAGE_COUNT)]


def test_extract_images_is_independent_of_batches_and_threads(extractor, image_requests, rows):
    assert list(extractor.extract_images(image_requests[::-1], thread_count=3)) == rows[::-1]


def test_extract_images_rejects_only_the_bad_image_of_a_batch(extractor, image_requests, rows):
    first, rejected, last = extractor.extract_images([image_requests[0], ImageRequest(__file__), image_requests[1]])
    assert (first, rejected["reason"], last) == (rows[0], "undecodable", rows[1])


def test_extract_images_skips_stored_outputs(extractor, image_requests, rows):
    path, digest = image_requests[0].path, rows[0]["digest"]
    results = extractor.extract_images([ImageRequest(path, {digest}, {digest}), ImageRequest(path, {digest}, ())])
    assert list(results) == [{"digest": digest}, {"digest": digest, "jpeg": rows[0]["jpeg"]}]


def test_extract_images_applies_content_check(extractor, image_requests):
    def reject_content(data):
        raise ImageError("forgotten", "expected")

    results = extractor.extract_images(image_requests[:1], check_content=reject_content)
    assert list(results) == [{"reason": "forgotten", "detail": "expected"}]


def test_default_extractor_version_matches_existing_lakes():
    version = choose_extractor_version(load_settings(None, []), None)
    assert version.name == "v2 dinov2-ae1e99fcefd5 int8 64 patches 400 px"


def test_encoders_have_separate_feature_spaces():
    version = choose_extractor_version(load_settings(None, ["features.encoder=fast"]), None)
    assert version.space == "mobilenetv4-7a7102ec18f6"
