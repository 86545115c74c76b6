import logging
import shutil

import huggingface_hub
import numpy as np
import onnx
import pytest

from photogist import PhotogistError, UsageError
from photogist.features.model_cache import (
    ENCODER_SPECS,
    WEIGHTS_FILE,
    check_model_name,
    find_weights,
    is_model_available,
    prepare_model,
)
from photogist.settings.features import FeatureSettings

DEFAULT_SETTINGS = FeatureSettings()


@pytest.fixture(scope="module")
def model():
    return prepare_model(DEFAULT_SETTINGS)


@pytest.fixture(scope="module")
def int8_matrices(model):
    tensors = onnx.load_from_string(model.graph).graph.initializer
    return [onnx.numpy_helper.to_array(tensor) for tensor in tensors if tensor.data_type == onnx.TensorProto.INT8]


@pytest.fixture(scope="module")
def weights_path():
    return find_weights(DEFAULT_SETTINGS)


@pytest.fixture
def empty_cache(model, tmp_path, monkeypatch):
    monkeypatch.setenv("PHOTOGIST_CACHE", str(tmp_path / "cache"))


def test_int8_graph_quantizes_every_linear_layer(int8_matrices):
    assert len(int8_matrices) == 4 * 12


def test_int8_weights_cannot_saturate_int16_without_vnni(int8_matrices):
    assert 2 * 255 * max(int(np.abs(matrix).max()) for matrix in int8_matrices) <= 2**15 - 1


def test_local_weights_have_same_digest_as_hub_weights(model, weights_path, empty_cache, tmp_path):
    shutil.copy(weights_path, tmp_path / WEIGHTS_FILE)
    assert prepare_model(FeatureSettings(model=str(tmp_path))).digest == model.digest


def test_prepare_model_rejects_invalid_weights(tmp_path):
    (tmp_path / WEIGHTS_FILE).write_bytes(b"not weights")
    with pytest.raises(UsageError, match="does not contain DINOv2-small"):
        prepare_model(FeatureSettings(model=str(tmp_path)))


def test_fast_encoder_rejects_other_weights(weights_path, empty_cache):
    with pytest.raises(UsageError, match="does not contain MobileNetV4"):
        prepare_model(FeatureSettings(encoder="fast", model=str(weights_path.parent)))


def test_is_model_available_requires_converted_model(model, tmp_path, monkeypatch):
    assert is_model_available(DEFAULT_SETTINGS)
    monkeypatch.setenv("PHOTOGIST_CACHE", str(tmp_path))
    assert not is_model_available(DEFAULT_SETTINGS)


def test_prepare_model_downloads_pinned_revision(weights_path, empty_cache, monkeypatch):
    revisions = []

    def record_download(name, file_name, revision):
        revisions.append(revision)
        return weights_path

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", record_download)
    prepare_model(DEFAULT_SETTINGS)
    assert revisions == [ENCODER_SPECS["default"].revision]


def test_prepare_model_rejects_hub_weights_with_unexpected_digest(empty_cache, tmp_path, monkeypatch):
    (tmp_path / WEIGHTS_FILE).write_bytes(b"other weights")
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *_, revision: tmp_path / WEIGHTS_FILE)
    with pytest.raises(PhotogistError, match="SHA-256"):
        prepare_model(DEFAULT_SETTINGS)


def test_prepare_model_downloads_revision_in_model_name(empty_cache, monkeypatch):
    requests = []

    def record_download(name, file_name, revision):
        requests.append((name, revision))
        raise OSError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", record_download)
    with pytest.raises(PhotogistError, match="Cannot fetch"):
        prepare_model(FeatureSettings(model=f"owner/name@{'a' * 40}"))
    assert requests == [("owner/name", "a" * 40)]


@pytest.mark.parametrize("name", ["environment/model", "owner/name@main"])
def test_check_model_name_rejects_missing_directory_or_unpinned_name(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match=f"{tmp_path}/{name}/{WEIGHTS_FILE} does not exist"):
        check_model_name(FeatureSettings(model=name))


def test_prepare_model_restores_hub_log_level(weights_path, empty_cache, caplog):
    caplog.set_level(logging.INFO, logger="huggingface_hub")
    prepare_model(DEFAULT_SETTINGS)
    assert logging.getLogger("huggingface_hub").level == logging.INFO
